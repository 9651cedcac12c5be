package dev.sluice.table;

import dev.sluice.store.Store;
import dev.sluice.store.log.LogFollower;
import dev.sluice.store.log.TopicState;
import dev.sluice.store.state.Row;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Follows the log of a local topic for one table, and makes senders and readers wait for that table. Thread-safe. */
final class LocalTableUpdater implements TableUpdater {
    /** How far the table may fall behind before senders wait for it. A larger batch needs memory of its own. */
    static final long MAX_LAG_BYTES = 1 << 20;

    /** Well below the time after which clients send a request again. */
    private static final long MAX_ACK_DELAY_SECONDS = 5;

    private static final long MAX_READ_DELAY_SECONDS = 20;

    private final Store store;
    private final LocalTableState state;
    private final String topic;
    private final LogFollower follower;
    private final UnsavedRows unsaved;
    private final Consumer<LocalTableUpdater> schedule;
    private final PositionWaiters acksAndReads = new PositionWaiters();
    private final PositionWaiters refreshes = new PositionWaiters();

    /** Lets one thread at a time apply a step. */
    private final Lock applying = new ReentrantLock();

    /** The log before this position may have large batches, which a reader must not load on its own thread. */
    private volatile long largeBatchesEnd;

    private volatile boolean stopped;

    /** The memory of all rows that have been applied. Guarded by this. */
    private long appliedBytes;

    /** The part of {@link #appliedBytes} that is free again. The writer thread updates it, and so takes no lock. */
    private final AtomicLong releasedBytes = new AtomicLong();

    // Confined to the writer thread.
    private CompletableFuture<?> ackDelay = LogFollower.Listener.NO_DELAY;
    private long bytesSinceAckDelay;

    /** @param schedule arranges a call of {@link #tryStep} and then of {@link #releaseWaiters}, without blocking */
    LocalTableUpdater(Store store, LocalTableState state, UnsavedRows unsaved, Consumer<LocalTableUpdater> schedule) {
        this.store = store;
        this.state = state;
        this.topic = state.settings().topic();
        this.unsaved = unsaved;
        this.schedule = schedule;
        this.follower = store.follow(topic, state.position());
        this.largeBatchesEnd = store.end(topic);
    }

    void start() {
        follower.setListener(this::onAppend);
        schedule.accept(this);
    }

    private CompletableFuture<?> onAppend(long messages, long rawBytes) {
        if (rawBytes > MAX_LAG_BYTES) {
            largeBatchesEnd = store.end(topic);
        }
        // Each time that much has been appended, the next answers wait until the table has applied it.
        if (bytesSinceAckDelay >= MAX_LAG_BYTES && state.freshness().isFollowing()) {
            ackDelay = acksAndReads
                    .add(store.end(topic) - messages)
                    .completeOnTimeout(false, MAX_ACK_DELAY_SECONDS, TimeUnit.SECONDS);
            bytesSinceAckDelay = 0;
        }
        bytesSinceAckDelay += rawBytes + Row.OVERHEAD_BYTES * messages;
        schedule.accept(this);
        return stopped ? LogFollower.Listener.NO_DELAY : ackDelay;
    }

    String topic() {
        return topic;
    }

    LocalTableState state() {
        return state;
    }

    @Override
    public CompletableFuture<Freshness> catchUp() {
        long end = store.end(topic);
        Freshness freshness = state.freshness();
        if (!freshness.isFollowing()) {
            return CompletableFuture.completedFuture(freshness);
        }
        if (state.position() >= end || reachOnThisThread(end)) {
            // The last step may have made the table stale.
            return CompletableFuture.completedFuture(state.freshness());
        }
        return await(acksAndReads, end)
                .completeOnTimeout(false, MAX_READ_DELAY_SECONDS, TimeUnit.SECONDS)
                .thenApply(reached -> reached ? state.freshnessAtEnd() : fallBehind(null));
    }

    /** Spares a read the wait for the tables' thread, which may be busy with another table. */
    private boolean reachOnThisThread(long end) {
        // Decoding may have to load and parse a schema, which takes too long for a reader's thread.
        if (state.decoder() == null && state.position() >= largeBatchesEnd && applying.tryLock()) {
            try {
                if (new RowQuota(store).isAmple(unsaved.bytes() + unsaved.stepBytes())) {
                    var unused = tryStep(MAX_LAG_BYTES);
                }
            } finally {
                applying.unlock();
            }
        }
        return state.position() >= end;
    }

    @Override
    public CompletableFuture<?> refresh() {
        return await(refreshes, store.end(topic));
    }

    @Override
    public CompletableFuture<?> rebuild() {
        CompletableFuture<?> accepted = state.acceptImport();
        if (accepted == null) {
            throw new TableConflictException(
                    "only a mirror can be rebuilt, because a local topic does not keep its messages");
        }
        return accepted;
    }

    private CompletableFuture<Boolean> await(PositionWaiters waiters, long position) {
        CompletableFuture<Boolean> reached = waiters.add(position);
        if (stopped) {
            reached.completeExceptionally(TableConflictException.closed());
        }
        schedule.accept(this);
        return reached;
    }

    /** Applies one step of the log. Returns null if the unsaved rows of the tables leave no memory for it. */
    @Nullable
    LogStep tryStep(long maxBatchBytes) {
        TopicState log = store.topic(topic);
        long stepBytes = unsaved.stepBytes();
        if (log == null || !unsaved.tryBeginStep(stepBytes)) {
            return null;
        }
        long bytes = 0;
        applying.lock();
        try {
            LogStep step = LogStep.read(store, log, state.position(), state.resolver(), stepBytes, maxBatchBytes);
            synchronized (this) {
                if (!stopped) {
                    state.applyLog(step);
                    bytes = step.bytes;
                    appliedBytes += bytes;
                }
            }
            return step;
        } finally {
            applying.unlock();
            unsaved.endStep(stepBytes, bytes);
        }
    }

    boolean isAtEnd() {
        return state.position() >= store.end(topic);
    }

    /** Updates the table's freshness after a step, and answers those who wait for the position that it has reached. */
    void releaseWaiters() {
        long position = state.position();
        state.reportProgress(isAtEnd());
        acksAndReads.reach(position);
        if (state.freshness().isFollowing()) {
            refreshes.reach(position);
        }
    }

    /**
     * Reports that the table lacks acknowledged messages. Senders and readers then stop waiting for it.
     *
     * @param cause why it cannot advance, or null if it is only slow
     */
    Freshness fallBehind(@Nullable String cause) {
        Freshness freshness = state.reportLag(store.end(topic), cause);
        if (cause != null) {
            acksAndReads.giveUp();
        }
        return freshness;
    }

    synchronized long unsavedBytes() {
        return appliedBytes - releasedBytes.get();
    }

    boolean hasUnsavedRows() {
        return follower.position() < state.position()
                || state.isBuilt() != state.saved().built();
    }

    /** Saves the rows, and then releases their memory and the part of the log that they reflect. */
    synchronized CompletableFuture<?> save() {
        long bytes = appliedBytes;
        return state.save().thenAccept(saved -> {
            follower.advanceTo(saved.position());
            releaseUpTo(bytes);
        });
    }

    private void releaseUpTo(long bytes) {
        unsaved.release(Math.max(0, bytes - releasedBytes.getAndAccumulate(bytes, Math::max)));
    }

    /** Gives up the messages before the position, which are then trimmed without the table having seen them. */
    void skipTo(long position) {
        applying.lock();
        try {
            state.skipLog(position);
        } finally {
            applying.unlock();
        }
    }

    boolean isStopped() {
        return stopped;
    }

    @Override
    public void stop() {
        synchronized (this) {
            stopped = true;
            releaseUpTo(appliedBytes);
        }
        follower.close();
        acksAndReads.giveUp();
        refreshes.fail(TableConflictException.closed());
        schedule.accept(this);
    }
}
