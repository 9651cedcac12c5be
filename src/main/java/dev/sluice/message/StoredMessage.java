package dev.sluice.message;

import static java.nio.charset.StandardCharsets.US_ASCII;

/** A message with its place in a topic's log. */
public final class StoredMessage extends Message {
    private static final byte[] HEX_DIGITS = "0123456789abcdef".getBytes(US_ASCII);
    private static final int RUN_DIGITS = 16;

    private final long run;
    private final long position;
    private final long publishTime;

    StoredMessage(MessageFields<?> fields, long run, long position, long publishTime) {
        super(fields, fields.key);
        this.run = run;
        this.position = position;
        this.publishTime = publishTime;
    }

    /** The first half of the id, which tells apart messages that a cloned or restored store gave one position. */
    public long run() {
        return run;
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

    /** {@link #getId} in ASCII. Spelled by hand because every forwarded message pays for it. */
    public byte[] getIdBytes() {
        int digits = 1;
        for (long rest = position; rest >= 10; rest /= 10) {
            digits++;
        }
        byte[] id = new byte[RUN_DIGITS + 1 + digits];
        for (int i = 0; i < RUN_DIGITS; i++) {
            id[i] = HEX_DIGITS[(int) (run >>> (60 - 4 * i)) & 0xF];
        }
        id[RUN_DIGITS] = '-';
        long rest = position;
        for (int i = id.length - 1; i > RUN_DIGITS; i--, rest /= 10) {
            id[i] = (byte) ('0' + rest % 10);
        }
        return id;
    }
}
