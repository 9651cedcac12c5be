package dev.sluice.store.log;

import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.Page;
import dev.sluice.store.Store;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A local program's place in a topic. While it is open it holds trimming back for a bounded time, and is told if it
 * has missed something. One thread at a time may read.
 */
public final class LogReader implements AutoCloseable {
    private static final int PAGE_BYTES = 64 << 10;

    private final Store store;
    private final Readers readers;
    private final String topic;
    private final long openedAt;
    private volatile long position;
    /** Holes before this position are news to the reader. Those that were there when it came for "the oldest" are not. */
    private volatile long reportGapsBefore;

    private volatile Runnable onAppend = () -> {};

    public LogReader(Store store, Readers readers, String topic, @Nullable Long start) {
        this.store = store;
        this.readers = readers;
        this.topic = topic;
        this.openedAt = store.clock().now().elapsed();
        this.position = start == null ? 0 : start;
        this.reportGapsBefore = start == null ? 0 : Long.MAX_VALUE;
        readers.add(topic, this);
    }

    /** The position of the next message to read. */
    public long position() {
        return position;
    }

    /** The action runs on the writer's thread, and must not block. */
    public void onAppend(Runnable action) {
        onAppend = action;
    }

    /** Reads on, at most {@code maxMessages} and up to the position {@code until}. */
    public Page next(long maxMessages, long until) {
        TopicState state = store.topic(topic);
        long start = position;
        if (state == null || start >= Math.min(until, state.end)) {
            return new Page(start, start, start, List.of());
        }
        long end = Math.min(until, state.end);
        List<Batch> batches = readContiguous(state, start, end);
        long first = batches.isEmpty() ? end : Math.max(start, batches.get(0).first());
        long next = batches.isEmpty()
                ? end
                : Math.min(end, batches.get(batches.size() - 1).end());
        List<StoredMessage> messages = new ArrayList<>();
        for (Batch batch : batches) {
            if (batch.replayOf() == null) {
                messages.addAll(batch.messages());
            }
        }
        messages.removeIf(message -> message.getPosition() < start || message.getPosition() >= end);
        if (messages.size() > maxMessages) {
            next = messages.get((int) maxMessages).getPosition();
            messages = messages.subList(0, (int) maxMessages);
        }
        position = next;
        return new Page(start, start < reportGapsBefore ? first : start, next, messages);
    }

    private List<Batch> readContiguous(TopicState state, long start, long end) {
        List<Batch> batches = new ArrayList<>();
        long[] bytes = {0};
        store.read(state, start, batch -> {
            if (batch.first() >= end
                    || (!batches.isEmpty()
                            && batch.first() != batches.get(batches.size() - 1).end())) {
                return false;
            }
            batches.add(batch);
            bytes[0] += batch.chunk().rawBytes();
            return bytes[0] < PAGE_BYTES;
        });
        return batches;
    }

    public long openedAt() {
        return openedAt;
    }

    /** Called before messages up to this position are trimmed. */
    public void beforeTrim(long end) {
        if (position < end) {
            reportGapsBefore = Math.max(reportGapsBefore, end);
        }
    }

    void wake() {
        onAppend.run();
    }

    @Override
    public void close() {
        readers.remove(topic, this);
    }
}
