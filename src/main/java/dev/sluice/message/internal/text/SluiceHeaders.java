package dev.sluice.message.internal.text;

import static java.nio.charset.StandardCharsets.UTF_8;

/** The names of the headers or properties that Sluice adds to a message upstream. */
public final class SluiceHeaders {
    public static final String ID = "sluice-id";
    public static final String SOURCE = "sluice-source";
    public static final String PRODUCER = "sluice-producer";
    public static final String SEQUENCE_ID = "sluice-sequence-id";
    public static final String ORDERING_KEY = "sluice-ordering-key";
    public static final String KEY_VALUE = "sluice-key-value";
    public static final String EVENT_TIME = "sluice-event-time";
    public static final String ENCRYPTED = "sluice-encrypted";

    private SluiceHeaders() {}

    /** Returns whether a name is one that senders cannot use over HTTP or in the library. */
    public static boolean isReserved(String name) {
        return name.isEmpty() || name.startsWith("sluice-");
    }

    public static byte[] bytes(Object value) {
        return value.toString().getBytes(UTF_8);
    }
}
