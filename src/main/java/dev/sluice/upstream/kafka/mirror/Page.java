package dev.sluice.upstream.kafka.mirror;

import dev.sluice.message.StoredMessage;
import dev.sluice.upstream.PageMemory;
import java.util.ArrayList;
import java.util.List;

/** The messages of one poll, which are bounded by their memory. */
final class Page {
    final List<StoredMessage> messages = new ArrayList<>();
    final PageMemory memory;

    /**
     * Set if reading has passed an offset that yields no message: a transaction marker, or an aborted or compacted
     * record.
     */
    boolean skippedOffsets;

    long newestTimestamp;

    Page(PageMemory memory) {
        this.memory = memory;
    }

    void add(StoredMessage message) {
        messages.add(message);
        memory.add(message);
        newestTimestamp = Math.max(newestTimestamp, message.getPublishTime());
    }

    boolean isFull() {
        return memory.isFull();
    }
}
