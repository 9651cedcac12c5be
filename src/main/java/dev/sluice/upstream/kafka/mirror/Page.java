package dev.sluice.upstream.kafka.mirror;

import dev.sluice.message.StoredMessage;
import java.util.ArrayList;
import java.util.List;

/** The messages of one poll, which are bounded in number and in size. */
final class Page {
    static final int MAX_MESSAGES = 5_000;

    /** The message that reaches this size is the page's last. */
    static final long MAX_BYTES = 4 << 20;

    final List<StoredMessage> messages = new ArrayList<>();

    /**
     * Set if reading has passed an offset that yields no message: a transaction marker, or an aborted or compacted
     * record.
     */
    boolean skippedOffsets;

    long newestTimestamp;
    private long bytes;

    void add(StoredMessage message) {
        messages.add(message);
        bytes += message.size();
        newestTimestamp = Math.max(newestTimestamp, message.getPublishTime());
    }

    boolean isFull() {
        return messages.size() >= MAX_MESSAGES || bytes >= MAX_BYTES;
    }
}
