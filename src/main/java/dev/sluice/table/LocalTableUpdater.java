package dev.sluice.table;

import dev.sluice.store.Store;
import dev.sluice.store.log.Batch;
import dev.sluice.store.log.Commit;
import dev.sluice.store.log.TopicState;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jboss.logging.Logger;

/** Keeps a table up with a local topic. */
final class LocalTableUpdater implements TableUpdater {
    private static final Logger LOG = Logger.getLogger(LocalTableUpdater.class);

    /** What a row in memory takes besides its message's bytes. */
    private static final int ROW_BYTES = 256;

    private final Store store;
    private final Table table;
    private final TableMetadata metadata;
    private final String topic;
    private final AtomicLong unsavedBytes;
    private final CompletableFuture<Boolean> built = new CompletableFuture<>();

    // saved <= applied. The table's monitor guards their changes.
    private volatile long applied;
    private volatile long saved;
    private volatile boolean stopped;

    /** {@code unsavedBytes} counts the memory of all local tables' unsaved rows. */
    LocalTableUpdater(Store store, Table table, AtomicLong unsavedBytes) {
        this.store = store;
        this.table = table;
        this.metadata = table.metadata;
        this.topic = table.settings().topic();
        this.unsavedBytes = unsavedBytes;
        // A log that lost its tail to damage hands those positions out again.
        this.applied = Math.min(metadata.position, store.end(topic));
        this.saved = applied;
    }

    String topic() {
        return topic;
    }

    /** The position from which the log must stay. */
    long heldFrom() {
        return saved;
    }

    boolean isBuilding() {
        return !built.isDone() && !stopped;
    }

    boolean hasUnsaved() {
        return saved < store.end(topic);
    }

    @Override
    public void beforeRead() {
        if (built.isDone() && applied < store.end(topic)) {
            follow(Long.MAX_VALUE);
        }
    }

    /** Applies about so many bytes of the log, and says whether that was the rest of it. */
    boolean follow(long maxBytes) {
        synchronized (table) {
            TopicState state = store.topic(topic);
            long end = state == null ? 0 : state.end();
            long[] bytes = {0};
            if (state != null) {
                store.read(state, applied, batch -> {
                    bytes[0] += apply(batch);
                    return bytes[0] < maxBytes;
                });
            }
            unsavedBytes.addAndGet(bytes[0]);
            if (bytes[0] < maxBytes) {
                skipTo(end);
            }
            if (applied == end && !built.isDone()) {
                finishBuilding();
            }
            return applied == end;
        }
    }

    private long apply(Batch batch) {
        skipTo(batch.first());
        long bytes = batch.chunk().rawBytes() + (long) ROW_BYTES * batch.chunk().count();
        if (batch.replayOf() == null) {
            table.apply(batch.messages(), bytes);
        }
        applied = batch.end();
        return bytes;
    }

    private void skipTo(long position) {
        if (position > applied) {
            metadata.lacks += position - applied;
            applied = position;
        }
    }

    private void finishBuilding() {
        if (!metadata.built && metadata.lacks > 0) {
            LOG.warnf(
                    "Table %s lacks %d messages of topic %s, which were trimmed before it saw them",
                    metadata.name, metadata.lacks, topic);
        }
        metadata.built = true;
        table.report(Freshness.LIVE);
        built.complete(true);
    }

    void save(Commit commit) {
        beforeRead();
        long position;
        Consumer<Commit> write;
        synchronized (table) {
            if (stopped) {
                return;
            }
            position = applied;
            metadata.position = position;
            write = table.beginSave();
        }
        write.accept(commit);
        commit.afterSync(() -> saved = position);
    }

    @Override
    public CompletableFuture<?> refresh() {
        return built.thenRun(this::beforeRead);
    }

    @Override
    public void recover() {
        synchronized (table) {
            metadata.damaged = true;
        }
        var unused = store.update(this::save);
    }

    @Override
    public void stop() {
        stopped = true;
        built.completeExceptionally(new TableConflictException("the table is closed"));
    }
}
