package dev.sluice.kafka.listener;

/** A client has done something for which the protocol has no answer but to hang up. */
final class Breach extends RuntimeException {
    private static final long serialVersionUID = 1;

    Breach(String reason) {
        super(reason, null, false, false);
    }
}
