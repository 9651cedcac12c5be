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
import dev.sluice.table.decode.Schemas;
import dev.sluice.table.decode.TableDecoder;
import dev.sluice.table.decode.WaitingMessages;
import dev.sluice.table.query.Filter;
import dev.sluice.table.query.Query;
import dev.sluice.table.rows.Generation;
import dev.sluice.table.rows.RowIterator;
import dev.sluice.table.rows.RowSaver;
import dev.sluice.table.rows.TableRows;
import dev.sluice.table.scan.QueryPlanner;
import dev.sluice.table.scan.QueryScan;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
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
    private final @Nullable TableDecoder decoder;
    private final ChangeLog changeLog;

    private final TableRows rows;

    /** The record as of the last successful save. It always matches the rows on disk. */
    private volatile TableMetadata saved;

    private volatile Freshness freshness = Freshness.LOADING;
    /** What the updater has reported. It differs from {@link #freshness} while messages wait for their schemas. */
    private Freshness reported = Freshness.LOADING;

    private volatile boolean closed;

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
            WatchMemory watchMemory,
            RowSaver saver,
            Schemas schemas) {
        this.store = store;
        this.settings = settings;
        int filling = metadata.nextGeneration() == 0 ? metadata.generation() : metadata.nextGeneration();
        this.decoder = settings.decode() == TableSettings.Decode.NONE
                ? null
                : new TableDecoder(
                        store, schemas, settings, filling, length -> RowResolver.deletes(length, emptyDeletes));
        this.resolver = new RowResolver(settings, emptyDeletes, metadata.mappingFailures(), decoder);
        this.changeLog = new ChangeLog(store.runId(), watchMemory);
        this.saved = metadata;
        this.rows = new TableRows(
                store,
                saver,
                settings,
                metadata.generation(),
                metadata.nextGeneration(),
                decoder == null ? () -> false : decoder::needsTombstones);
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

    @Nullable
    TableDecoder decoder() {
        return decoder;
    }

    Freshness freshness() {
        return freshness;
    }

    TableMetadata saved() {
        return saved;
    }

    /** Only for reading, which needs no lock. */
    TableRows rows() {
        return rows;
    }

    @Nullable
    StoredMessage get(RowKey key) {
        Row row = rows.get(key);
        return row == null ? null : row.message();
    }

    synchronized RowIterator iterator(KeyRange range) {
        return rows.iterator(range, Filter.NONE);
    }

    QueryScan query(Query query, long limit) {
        return QueryPlanner.start(store, rows, query, limit);
    }

    synchronized Watch watch(KeyRange range, Filter filter, long maxRows) {
        return changeLog.watch(rows.served(), range, filter, maxRows, freshness);
    }

    synchronized TableVersion version() {
        return changeLog.version();
    }

    synchronized TableStatus status() {
        String error = freshness.error() != null ? freshness.error() : missingRowsError();
        Freshness shown = new Freshness(freshness.state(), freshness.since(), freshness.activity(), error);
        return new TableStatus(
                settings.topic(),
                settings.cluster().orElse(null),
                new TableStatus.Details(
                        shown,
                        missedMessages,
                        resolver.mappingFailures(),
                        undecryptable,
                        decoder == null ? 0 : decoder.waiting().count(),
                        decoder == null ? 0 : decoder.waiting().undecodable(),
                        saved.declared(),
                        settings.given(),
                        rows.served().indexes().states()));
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
        return rows.savingFreesRoom() && (decoder == null || !decoder.waiting().hasUnsavedMessages());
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
        rows.beginRebuild(number);
        if (decoder != null) {
            decoder.beginGeneration(number);
        }
        checkpoint = new byte[0];
        undecryptable = 0;
        resolver.forgetMappingFailures();
        damaged = false;
    }

    synchronized boolean isRebuilding() {
        return rows.isRebuilding();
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
        return rows.filling().get(new RowKey(key));
    }

    /** Writes rows as they are, without the table's mapping. */
    synchronized void put(List<Row> mapped) {
        checkOpen();
        change(rows.filling(), mapped, UnaryOperator.identity());
    }

    /** Records that the mirror has reached its topic's end. Returns whether that ends the first load or a rebuild. */
    synchronized boolean reachEnd(byte[] endCheckpoint) {
        checkOpen();
        boolean endsLoad = !built || rows.isRebuilding();
        if (rows.isRebuilding()) {
            changeLog.addRebuild(rows.served(), rows.filling());
            rows.finishRebuild();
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
                needsRebuild || rows.isRebuilding() ? Activity.REBUILDING : connected ? Activity.CATCHING_UP : null;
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

    private void apply(List<Row> unmapped) {
        Generation filling = rows.filling();
        change(filling, unmapped, row -> resolver.resolve(row, filling));
        report(reported);
    }

    /** Applies messages whose schemas have arrived, unless a rebuild has begun since they were read. */
    synchronized void applyRetried(WaitingMessages from, List<TableDecoder.Retried> messages) {
        checkOpen();
        if (decoder != null && decoder.waiting() == from) {
            Generation filling = rows.filling();
            change(filling, messages, message -> {
                Row row = decoder.endWait(message, key -> filling.get(new RowKey(key)));
                return row == null ? null : resolver.resolve(row, filling);
            });
            report(reported);
        }
    }

    /** The one place where rows change. {@code resolve} returns the row or tombstone to put, or null for no change. */
    private <T> void change(Generation target, List<T> changes, Function<T, @Nullable Row> resolve) {
        ChangeLog.Recorder watched = target == rows.served() ? changeLog.record(target) : null;
        for (T change : changes) {
            Row row = resolve.apply(change);
            if (row != null) {
                RowKey key = new RowKey(row.key());
                if (watched != null) {
                    watched.beforePut(key, row);
                }
                target.put(key, row);
            }
        }
        if (watched != null) {
            watched.publish();
        }
    }

    /** Removes a row, or a stored tombstone, if it is still due. Returns its size. */
    synchronized long expire(Generation target, RowKey key, Predicate<Row> isDue) {
        checkOpen();
        Row row = target.get(key);
        if (row != null && !row.isExpired() && isDue.test(row)) {
            change(target, List.of(row), Row::expired);
        }
        return row == null ? 0 : row.heapBytes();
    }

    synchronized long takeOldestWrite(Generation of) {
        return of.takeOldestWrite();
    }

    /** Submits one step of building an index, or returns null if there is nothing to build. */
    synchronized @Nullable CompletableFuture<?> buildIndexStep() {
        return closed ? null : rows.buildIndexStep();
    }

    synchronized void report(Freshness ofUpdater) {
        reported = ofUpdater;
        String waiting = decoder != null && ofUpdater.state() == State.LIVE ? decoder.staleReason() : null;
        Freshness next = waiting == null ? ofUpdater : new Freshness(State.STALE, 0, null, waiting);
        if (!next.equals(freshness)) {
            freshness = next;
            changeLog.add(next);
        }
    }

    synchronized int fillingGeneration() {
        return rows.filling().number();
    }

    boolean isDamaged() {
        return damaged;
    }

    synchronized void markDamaged() {
        damaged = true;
        rows.resetIndexes();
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

        TableMetadata metadata = new TableMetadata(
                saved.name(),
                saved.identity(),
                saved.keys(),
                saved.declared(),
                rows.served().number(),
                rows.isRebuilding() ? rows.filling().number() : 0,
                built,
                damaged,
                resolver.mappingFailures(),
                position,
                missedMessages,
                mirrorProgress(),
                staleReason,
                rebuild);
        Consumer<Commit> writeWaiting =
                decoder == null ? commit -> {} : decoder.waiting().beginSave();
        return rows.save(commit -> {
            writeWaiting.accept(commit);
            metadata.writeTo(store.rows(), commit);
            commit.afterSync(() -> saved = metadata);
            return metadata;
        });
    }

    /** Returns a future that ends once all saves so far have succeeded or failed. */
    CompletableFuture<?> lastSave() {
        return rows.lastWrite();
    }

    boolean isClosed() {
        return closed;
    }

    /** Drops the watches. A mirror's later updates throw a {@link CancellationException}. */
    synchronized void close(String reason) {
        closed = true;
        changeLog.dropAll(reason);
        if (decoder != null) {
            decoder.close();
        }
    }

    private void checkOpen() {
        if (closed) {
            throw new CancellationException("the table is closed");
        }
    }
}
