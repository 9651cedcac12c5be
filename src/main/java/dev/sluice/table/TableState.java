package dev.sluice.table;

import dev.sluice.config.TableSettings;
import dev.sluice.message.StoredMessage;
import dev.sluice.store.Store;
import dev.sluice.store.log.Commit;
import dev.sluice.store.state.KeyRange;
import dev.sluice.store.state.Row;
import dev.sluice.store.state.RowKey;
import dev.sluice.table.Freshness.Activity;
import dev.sluice.table.Freshness.State;
import dev.sluice.table.catalog.TableMetadata;
import dev.sluice.table.catalog.TableMetadata.MirrorProgress;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * The only owner of what changes in a table: its rows, its progress through the topic, its freshness and its watches.
 * Each method changes them together, under this object's lock. Thread-safe.
 */
final class TableState {
    private static final Logger LOG = Logger.getLogger(TableState.class);

    private final Store store;
    private final TableSettings settings;
    private final RowResolver resolver;
    private final ChangeLog changeLog;

    /** Replaced generations that are not yet recorded on disk as discarded. */
    private final Set<Integer> discarded = ConcurrentHashMap.newKeySet();

    /** The record as of the last successful save. It always matches the rows on disk. */
    private volatile TableMetadata saved;

    private volatile Generation served;

    /** The same as {@link #served}, except during a rebuild. */
    private Generation filling;

    private volatile Freshness freshness = Freshness.LOADING;
    private boolean closed;

    // See TableMetadata for these.
    private volatile long position;
    private long missedMessages;
    private volatile boolean built;
    private volatile boolean damaged;
    private String upstreamType;
    private byte[] checkpoint;
    private long undecryptable;
    private long liveAt;
    private String staleReason;
    private TableMetadata.Rebuild rebuild;

    /** A local table is behind until it has reached this position. */
    private long behindUntil;

    /** @param emptyDeletes whether an empty value deletes its key, as a null value always does */
    TableState(
            Store store,
            TableSettings settings,
            TableMetadata metadata,
            boolean emptyDeletes,
            WatchMemory watchMemory) {
        this.store = store;
        this.settings = settings;
        this.resolver = new RowResolver(settings, emptyDeletes, metadata.mappingFailures());
        this.changeLog = new ChangeLog(store.runId(), watchMemory);
        this.saved = metadata;
        this.served = generation(metadata.generation());
        this.filling = metadata.nextGeneration() == 0 ? served : generation(metadata.nextGeneration());
        // A log that has lost its end to damage assigns those positions again.
        this.position = Math.min(metadata.position(), store.end(settings.topic()));
        this.missedMessages = metadata.missedMessages();
        this.built = metadata.built();
        this.damaged = metadata.damaged();
        this.upstreamType = metadata.mirror().upstreamType();
        this.checkpoint = metadata.mirror().checkpoint();
        this.undecryptable = metadata.mirror().undecryptable();
        this.liveAt = metadata.mirror().liveAt();
        this.staleReason = metadata.staleReason();
        this.rebuild = metadata.rebuild();
    }

    // Reading

    TableSettings settings() {
        return settings;
    }

    RowResolver resolver() {
        return resolver;
    }

    Freshness freshness() {
        return freshness;
    }

    TableMetadata saved() {
        return saved;
    }

    @Nullable
    StoredMessage get(RowKey key) {
        Generation rows;
        Row row;
        do {
            synchronized (this) {
                rows = served;
                row = rows.inMemory(key);
            }
            row = row != null ? row : rows.onDisk(key);
            // If a rebuild finished during the read, the old generation may already have been deleted.
        } while (rows != served);
        return row == null || row.isTombstone() ? null : row.message();
    }

    synchronized RowIterator iterator(KeyRange range) {
        return served.iterator(range);
    }

    synchronized Watch watch(KeyRange range, long maxRows) {
        return changeLog.watch(served, range, maxRows, freshness);
    }

    synchronized TableVersion version() {
        return changeLog.version();
    }

    synchronized TableStatus status() {
        String error = freshness.error() != null ? freshness.error() : missingRowsError();
        Freshness reported = new Freshness(freshness.state(), freshness.since(), freshness.activity(), error);
        return new TableStatus(
                settings.topic(),
                settings.cluster().orElse(null),
                new TableStatus.Details(
                        reported,
                        missedMessages,
                        resolver.mappingFailures(),
                        undecryptable,
                        saved.declared(),
                        settings.given()));
    }

    private @Nullable String missingRowsError() {
        if (damaged) {
            return "the store was damaged, so rows that have not changed since may be missing or old";
        }
        return undecryptable > 0 && settings.cryptoFailureAction().equals("fail")
                ? undecryptable + " messages cannot be decrypted, and are withheld until decryption-keys has their key"
                : null;
    }

    // Updating a local table

    /** Returns the position of the first message of the local topic that the rows do not reflect. */
    long position() {
        return position;
    }

    boolean isBuilt() {
        return built;
    }

    synchronized boolean savingFreesRoom() {
        return filling.savingFreesRoom(keepsTombstones());
    }

    synchronized void applyLog(LogStep step) {
        apply(step.rows);
        missedMessages += step.missedMessages;
        position = step.end;
    }

    /** Moves a local table past messages that it has no room for, which makes it stale. */
    synchronized void skipLog(long end) {
        if (end > position) {
            LOG.errorf(
                    "Table %s skips %d messages, since the store has no room for their rows",
                    settings.name(), end - position);
            staleReason = "it has skipped messages for which the store had no room; to start anew, drop the table";
            missedMessages += end - position;
            position = end;
        }
    }

    /** Reports that a local table is able to advance. Its first load ends when it is at the end of the log. */
    synchronized void reportProgress(boolean atEnd) {
        if (!built && atEnd && missedMessages > 0) {
            LOG.warnf(
                    "Table %s lacks %d messages of topic %s, which were trimmed before it saw them",
                    settings.name(), missedMessages, settings.topic());
        }
        built |= atEnd;
        report(built && (atEnd || position >= behindUntil) ? freshnessAtEnd() : lagging(null));
    }

    /** Reports that a local table lacks messages before {@code end}. The cause is null if the table is only slow. */
    synchronized Freshness reportLag(long end, @Nullable String cause) {
        Freshness lagging = lagging(cause != null ? cause : freshness.isFollowing() ? null : freshness.error());
        if (position < end) {
            behindUntil = end;
            report(lagging);
        }
        return lagging;
    }

    private Freshness lagging(@Nullable String cause) {
        return built
                ? new Freshness(State.BEHIND, 0, cause == null ? Activity.CATCHING_UP : null, cause)
                : new Freshness(State.LOADING, 0, null, cause);
    }

    /** Returns the freshness of the table when it has applied all of its topic. */
    synchronized Freshness freshnessAtEnd() {
        return staleReason.isEmpty() ? Freshness.LIVE : new Freshness(State.STALE, 0, null, staleReason);
    }

    /** Records that the log will no longer be held for this table, which must load again if it is ever reopened. */
    synchronized CompletableFuture<TableMetadata> retire() {
        built = false;
        CompletableFuture<TableMetadata> finalSave = save();
        closed = true;
        return finalSave;
    }

    // Updating a mirror

    synchronized MirrorProgress mirrorProgress() {
        return new MirrorProgress(upstreamType, checkpoint, undecryptable, liveAt);
    }

    synchronized void setUpstreamType(String type) {
        upstreamType = type;
    }

    /** Applies messages of the upstream topic, and moves the checkpoint past them. */
    synchronized void applyUpstream(List<Row> rows, byte[] next, long newlyUndecryptable) {
        checkOpen();
        apply(rows);
        checkpoint = next;
        undecryptable += newlyUndecryptable;
        updateLiveAt();
    }

    /** Starts the mirror again from the topic's beginning, in an empty generation. The old one is served meanwhile. */
    synchronized void beginRebuild(int number, byte[] givenUp, boolean requested) {
        checkOpen();
        rebuild = new TableMetadata.Rebuild(givenUp, requested || rebuild.requested(), rebuild.keysToReplace());
        if (filling != served) {
            discarded.add(filling.number);
        }
        filling = generation(number);
        checkpoint = new byte[0];
        undecryptable = 0;
        damaged = false;
    }

    synchronized boolean isRebuilding() {
        return filling != served;
    }

    synchronized TableMetadata.Rebuild rebuild() {
        return rebuild;
    }

    synchronized boolean isStale() {
        return !staleReason.isEmpty();
    }

    /** Records why the mirror has left-over rows, or with an empty reason that it has none. */
    synchronized void setStale(String reason, long keysToReplace) {
        staleReason = reason;
        rebuild = new TableMetadata.Rebuild(rebuild.replacedCheckpoint(), rebuild.requested(), keysToReplace);
    }

    /** Returns the key's row or tombstone in the generation that is being filled. */
    synchronized @Nullable Row newRow(byte[] key) {
        return filling.get(new RowKey(key));
    }

    /** Writes rows as they are, without the table's mapping. */
    synchronized void put(List<Row> rows) {
        checkOpen();
        rows.forEach(row -> filling.put(new RowKey(row.key()), row));
        if (!isRebuilding() && !rows.isEmpty()) {
            changeLog.add(rows);
        }
    }

    /** Records that the mirror has reached its topic's end. Returns whether that ends the first load or a rebuild. */
    synchronized boolean reachEnd(byte[] endCheckpoint) {
        checkOpen();
        boolean endsLoad = !built || filling != served;
        if (filling != served) {
            changeLog.addRebuild(served, filling);
            discarded.add(served.number);
            served = filling;
            rebuild = new TableMetadata.Rebuild(new byte[0], false, rebuild.keysToReplace());
        }
        built = true;
        checkpoint = endCheckpoint;
        liveAt = store.clock().now().wall();
        return endsLoad;
    }

    /** Reports that the mirror is not up to date. */
    synchronized void reportBehind(boolean connected, boolean needsRebuild, @Nullable String error) {
        updateLiveAt();
        Activity activity =
                needsRebuild || filling != served ? Activity.REBUILDING : connected ? Activity.CATCHING_UP : null;
        report(
                built
                        ? new Freshness(State.OFFLINE, liveAt, activity, error)
                        : new Freshness(State.LOADING, 0, null, error));
    }

    private void updateLiveAt() {
        if (settings.cluster().isPresent() && freshness.isFollowing()) {
            liveAt = store.clock().now().wall();
        }
    }

    // Updating either kind

    private void apply(List<Row> rows) {
        List<Row> changed = filling == served && changeLog.isWatched() ? new ArrayList<>() : null;
        for (Row unmapped : rows) {
            Row row = resolver.apply(unmapped, filling);
            if (row != null && changed != null) {
                changed.add(row);
            }
        }
        if (changed != null && !changed.isEmpty()) {
            changeLog.add(changed);
        }
    }

    synchronized void report(Freshness next) {
        if (!next.equals(freshness)) {
            freshness = next;
            changeLog.add(next);
        }
    }

    synchronized int fillingGeneration() {
        return filling.number;
    }

    boolean isDamaged() {
        return damaged;
    }

    synchronized void markDamaged() {
        damaged = true;
        var unused = save();
    }

    /**
     * Submits the unsaved rows, together with the progress that they reflect. The lock keeps saves in order. If a save
     * fails, the next one includes its rows.
     */
    synchronized CompletableFuture<TableMetadata> save() {
        if (closed) {
            return CompletableFuture.completedFuture(saved);
        }
        updateLiveAt();
        Consumer<Commit> writeRows = filling.beginSave(keepsTombstones());
        List<Integer> replaced = List.copyOf(discarded);
        TableMetadata metadata = new TableMetadata(
                saved.name(),
                saved.identity(),
                saved.keys(),
                saved.declared(),
                served.number,
                filling == served ? 0 : filling.number,
                built,
                damaged,
                resolver.mappingFailures(),
                position,
                missedMessages,
                mirrorProgress(),
                staleReason,
                rebuild);
        // This part runs on the writer thread, which must not wait for the table's lock.
        return store.commit(commit -> {
            writeRows.accept(commit);
            metadata.writeTo(store.rows(), commit);
            replaced.forEach(number -> store.rows().discard(commit, number));
            commit.afterSync(() -> {
                saved = metadata;
                discarded.removeAll(replaced);
            });
            return metadata;
        });
    }

    /** Drops the watches. A mirror's later updates throw a {@link CancellationException}. */
    synchronized void close(String reason) {
        closed = true;
        changeLog.dropAll(reason);
    }

    private void checkOpen() {
        if (closed) {
            throw new CancellationException("the table is closed");
        }
    }

    /**
     * With compaction by event time a delete must be stored, or a late older message would bring its key back.
     * A rebuild stores it in order to tell a deleted key from one that is only missing.
     */
    private boolean keepsTombstones() {
        return settings.byEventTime() || isRebuilding();
    }

    private Generation generation(int number) {
        return new Generation(store.rows(), number);
    }
}
