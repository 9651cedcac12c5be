package dev.sluice.message;

import static java.nio.charset.StandardCharsets.US_ASCII;

/** A message with its position in a topic's log. */
public final class StoredMessage extends Message {
    private static final byte[] HEX_DIGITS = "0123456789abcdef".getBytes(US_ASCII);
    private static final int RUN_ID_DIGITS = 16;

    private final long runId;
    private final long position;
    private final long publishTime;

    StoredMessage(MessageFields<?> fields, long runId, long position, long publishTime) {
        super(fields, fields.key);
        this.runId = runId;
        this.position = position;
        this.publishTime = publishTime;
    }

    /**
     * Returns the first half of the id. The run id tells apart messages that have the same position in a cloned or
     * restored store.
     */
    public long getRunId() {
        return runId;
    }

    public long getPosition() {
        return position;
    }

    /** When the agent accepted the message, in epoch milliseconds. */
    public long getPublishTime() {
        return publishTime;
    }

    /** The sender's event time, or else the publish time. */
    @Override
    public long getEventTime() {
        return eventTime == UNSET ? publishTime : eventTime;
    }

    /** The {@code sluice-id} that the message carries upstream: the run in hex, a dash and the position. */
    public String getId() {
        return new String(getIdBytes(), US_ASCII);
    }

    /** Returns {@link #getId} in ASCII. Formatted by hand for speed, because every forwarded message needs it. */
    public byte[] getIdBytes() {
        int digits = 1;
        for (long rest = position; rest >= 10; rest /= 10) {
            digits++;
        }
        byte[] id = new byte[RUN_ID_DIGITS + 1 + digits];
        for (int i = 0; i < RUN_ID_DIGITS; i++) {
            id[i] = HEX_DIGITS[(int) (runId >>> (60 - 4 * i)) & 0xF];
        }
        id[RUN_ID_DIGITS] = '-';
        long rest = position;
        for (int i = id.length - 1; i > RUN_ID_DIGITS; i--, rest /= 10) {
            id[i] = (byte) ('0' + rest % 10);
        }
        return id;
    }
}
