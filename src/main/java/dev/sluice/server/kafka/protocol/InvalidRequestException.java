package dev.sluice.server.kafka.protocol;

/** A request for which the protocol has no error response. The connection is closed. */
public final class InvalidRequestException extends RuntimeException {
    private static final long serialVersionUID = 1;

    public InvalidRequestException(String reason) {
        super(reason, null, false, false);
    }
}
