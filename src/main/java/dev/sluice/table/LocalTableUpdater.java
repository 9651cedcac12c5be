package dev.sluice.table;

import dev.sluice.store.Store;
import dev.sluice.store.log.Batch;
import dev.sluice.store.log.LogFollower;
import dev.sluice.store.log.TopicState;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;

/** Follows the log of a local topic, and applies its batches to one table. Thread-safe. */
final class LocalTableUpdater implements TableUpdater {
    /** The memory that a row occupies besides its message's bytes. */
    private static final int ROW_OVERHEAD_BYTES = 256;

    /** How much is applied at a time, and also how far the table may fall behind before senders wait for it. */
    private static final long STEP_BYTES = 1 << 20;

    /** Answers to senders that wait until the table has reached a position. */
    private record DelayedAcks(long position, CompletableFuture<Boolean> released) {}

    private final Store store;
    private final TableState state;
    private final String topic;
    private final LogFollower follower;
    private final AtomicLong unsavedBytes;
    private final Consumer<LocalTableUpdater> onStop;
    private final CompletableFuture<Boolean> loaded = new CompletableFuture<>();
    private final Queue<DelayedAcks> delayedAcks = new ConcurrentLinkedQueue<>();

    /** Lets one thread at a time apply batches. It is fair, so that a reader does not starve behind a busy topic. */
    private final Lock applying = new ReentrantLock(true);

    private volatile boolean stopped;

    // Confined to the writer thread.
    private CompletableFuture<?> ackDelay = LogFollower.Listener.NO_DELAY;
    private long bytesSinceAckDelay;

    /** @param unsavedBytes counts the memory of the unsaved rows of all local tables */
    LocalTableUpdater(Store store, TableState state, AtomicLong unsavedBytes, Consumer<LocalTableUpdater> onStop) {
        this.store = store;
        this.state = state;
        this.topic = state.settings().topic();
        this.unsavedBytes = unsavedBytes;
        this.onStop = onStop;
        this.follower = store.follow(topic, state.position());
    }

    /** The action runs on the writer thread after each append, and must arrange a call of {@link #applyStep}. */
    void onAppend(Runnable action) {
        follower.setListener((messages, rawBytes) -> {
            // Each time a step's worth has been appended, the next answers wait until the table has applied it.
            if (bytesSinceAckDelay >= STEP_BYTES && isLoaded()) {
                DelayedAcks acks = new DelayedAcks(store.end(topic) - messages, new CompletableFuture<>());
                delayedAcks.add(acks);
                ackDelay = acks.released;
                bytesSinceAckDelay = 0;
            }
            bytesSinceAckDelay += heapBytes(messages, rawBytes);
            action.run();
            return stopped ? LogFollower.Listener.NO_DELAY : ackDelay;
        });
    }

    @Override
    public void beforeRead() {
        long end = store.end(topic);
        while (state.position() < end && isLoaded()) {
            applyStep();
        }
    }

    private boolean isLoaded() {
        return state.freshness().state() == Freshness.State.LIVE;
    }

    boolean isStopped() {
        return stopped;
    }

    /** Applies a bounded part of the log, and returns whether that was the rest of it. */
    boolean applyStep() {
        applying.lock();
        try {
            TopicState log = store.topic(topic);
            long end = log == null ? 0 : log.end();
            long[] bytes = {0};
            if (log != null) {
                store.read(log, state.position(), batch -> {
                    bytes[0] += apply(batch);
                    return bytes[0] < STEP_BYTES;
                });
            }
            if (bytes[0] < STEP_BYTES && state.position() < end) {
                // The rest of the log has been trimmed.
                state.applyLog(end, end, List.of(), 0);
            }
            boolean atEnd = state.position() >= end;
            if (atEnd && !isLoaded()) {
                state.finishLoading();
                loaded.complete(true);
            }
            return atEnd;
        } finally {
            applying.unlock();
        }
    }

    private long apply(Batch batch) {
        long bytes = heapBytes(batch.chunk().count(), batch.chunk().rawBytes());
        // The table has already seen a replayed dead letter, at its first position.
        state.applyLog(batch.first(), batch.end(), batch.replayOf() == null ? batch.messages() : List.of(), bytes);
        unsavedBytes.addAndGet(bytes);
        return bytes;
    }

    private static long heapBytes(long messages, long rawBytes) {
        return rawBytes + ROW_OVERHEAD_BYTES * messages;
    }

    /** Releases the answers that wait for messages which the table has now applied. */
    void releaseAcks() {
        releaseAcksUpTo(state.position());
    }

    /** Releases all waiting answers. A table that cannot advance must not block its senders. */
    void releaseAllAcks() {
        releaseAcksUpTo(Long.MAX_VALUE);
    }

    private void releaseAcksUpTo(long position) {
        for (DelayedAcks acks : List.copyOf(delayedAcks)) {
            if (acks.position <= position && delayedAcks.remove(acks)) {
                acks.released.complete(true);
            }
        }
    }

    boolean isBehind() {
        return !isLoaded() || state.position() < store.end(topic);
    }

    boolean hasUnsavedRows() {
        return follower.position() < state.position();
    }

    /** Saves the rows, and then releases the part of the log that they reflect. */
    CompletableFuture<?> save() {
        return state.save().thenAccept(saved -> follower.advanceTo(saved.position()));
    }

    @Override
    public CompletableFuture<?> refresh() {
        return loaded.thenRun(this::beforeRead);
    }

    @Override
    public void stop() {

        stopped = true;
        follower.close();
        onStop.accept(this);
        releaseAllAcks();
        loaded.completeExceptionally(new TableConflictException("the table is closed"));
    }
}
