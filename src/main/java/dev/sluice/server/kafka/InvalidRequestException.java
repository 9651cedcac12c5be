package dev.sluice.server.kafka;

/** A request for which the protocol has no error response. The connection is closed. */
final class InvalidRequestException extends RuntimeException {
    private static final long serialVersionUID = 1;

    InvalidRequestException(String reason) {
        super(reason, null, false, false);
    }
}
