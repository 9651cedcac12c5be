package dev.sluice.store.log;

import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.Page;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Reads a topic for a local program. While the reader is open it delays trimming for a limited time, and it reports any
 * messages that it has missed. One thread at a time may read.
 */
public final class LogReader implements AutoCloseable {
    private static final int PAGE_BYTES = 64 << 10;

    private final TopicLog log;
    private final String topic;
    private final LogFollower follower;

    /** A reader that asked for the oldest message reports only the gaps that appear after it was opened. */
    private final boolean reportsAllGaps;

    /** @param start the first position to read, or null for the oldest stored message */
    public LogReader(TopicLog log, String topic, @Nullable Long start) {
        this.log = log;
        this.topic = topic;
        this.reportsAllGaps = start != null;
        this.follower = log.followers().open(topic, LogFollower.Hold.TEMPORARY, start == null ? 0 : start);
    }

    /** Returns the position of the next message to read. */
    public long position() {
        return follower.position();
    }

    /** Moves ahead to the position. What lies before it is not reported as a gap. */
    public void skipTo(long position) {
        follower.advanceTo(position);
    }

    /** The action runs on the writer thread, and must not block. */
    public void onAppend(Runnable action) {
        follower.setListener((messages, rawBytes) -> {
            action.run();
            return LogFollower.Listener.NO_DELAY;
        });
    }

    /**
     * Reads the next page: at most {@code maxMessages}, and only messages before the position {@code until}.
     *
     * @param pending if given, gets the clusters for which each of the page's messages is pending
     */
    public Page next(long maxMessages, long until, @Nullable List<List<String>> pending) {
        TopicState state = log.topic(topic);
        long start = position();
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
        if (pending != null) {
            addPending(state, batches, messages, pending);
        }
        follower.advanceTo(next);
        boolean reportsGap = reportsAllGaps || start < follower.overtakenUpTo();
        return new Page(start, reportsGap ? first : start, next, messages);
    }

    private static void addPending(
            TopicState state, List<Batch> batches, List<StoredMessage> messages, List<List<String>> pending) {
        int current = 0;
        for (StoredMessage message : messages) {
            while (batches.get(current).end() <= message.getPosition()) {
                current++;
            }
            Batch batch = batches.get(current);
            pending.add(batch.pendingClusters(state, (int) (message.getPosition() - batch.first()), message));
        }
    }

    private List<Batch> readContiguous(TopicState state, long start, long end) {
        List<Batch> batches = new ArrayList<>();
        long[] bytes = {0};
        log.read(state, start, batch -> {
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

    @Override
    public void close() {
        follower.close();
    }
}
