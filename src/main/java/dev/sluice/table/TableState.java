package dev.sluice.table;

import dev.sluice.config.TableSettings;
import dev.sluice.message.StoredMessage;
import dev.sluice.store.Store;
import dev.sluice.store.log.Commit;
import dev.sluice.store.state.KeyRange;
import dev.sluice.store.state.Row;
import dev.sluice.store.state.RowKey;
import dev.sluice.table.Freshness.State;
import dev.sluice.table.catalog.TableMetadata;
import dev.sluice.table.catalog.TableMetadata.MirrorProgress;
import dev.sluice.table.decode.Schemas;
import dev.sluice.table.decode.TableDecoder;
import dev.sluice.table.decode.WaitingMessages;
import dev.sluice.table.mapping.RowResolver;
import dev.sluice.table.query.Filter;
import dev.sluice.table.query.Query;
import dev.sluice.table.rows.DeleteMark;
import dev.sluice.table.rows.Generation;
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
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * The only owner of what changes in a table: its rows, its progress through the topic, its freshness and its watches.
 * Each method changes them together, under this object's lock. Thread-safe.
 */
abstract sealed class TableState permits LocalTableState, MirrorState {
    private static final Logger LOG = Logger.getLogger(TableState.class);

    /** How far the table has read its topic. {@link TableMetadata} explains each part. */
    record Progress(long position, long missedMessages, MirrorProgress mirror, TableMetadata.Rebuild rebuild) {}

    private static final String DOUBTFUL_IMPORT =
            "an import may have brought back keys whose deletes the table no longer remembers; to accept its rows, run sluice table rebuild";

    final Store store;
    final ChangeLog changeLog;
    private final TableSettings settings;
    private final RowResolver resolver;
    private final @Nullable TableDecoder decoder;

    private final TableRows rows;

    /** The record as of the last successful save. It always matches the rows on disk. */
    private volatile TableMetadata saved;

    private volatile Freshness freshness = Freshness.LOADING;
    /** What the updater has reported. It differs from {@link #freshness} while messages wait for their schemas. */
    private Freshness reported = Freshness.LOADING;

    private volatile boolean closed;

    /** The epoch of deletes for which a save was last requested. */
    private long requestedEpoch;

    // See TableMetadata for these.
    volatile boolean built;
    volatile boolean damaged;
    String staleReason;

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
        this.built = metadata.built();
        this.damaged = metadata.damaged();
        this.staleReason = metadata.staleReason();
    }

    abstract Progress progress();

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

    QueryScan query(Query query, long limit) {
        return QueryPlanner.start(store, rows, query, limit);
    }

    synchronized Watch watch(KeyRange range, Filter filter, long maxRows) {
        return changeLog.watch(rows.served(), range, filter, maxRows, freshness);
    }

    synchronized TableVersion version() {
        return changeLog.version();
    }

    synchronized DeleteMark deleteMark() {
        DeleteMark mark = rows.deletedKeys().mark();
        if (!rows.deletedKeys().isSaved() && requestedEpoch != mark.epoch()) {
            requestedEpoch = mark.epoch();
            var unused = save();
        }
        return mark;
    }

    synchronized TableStatus status() {
        Progress progress = progress();
        String error = freshness.error() != null ? freshness.error() : missingRowsError();
        Freshness shown = new Freshness(freshness.state(), freshness.since(), freshness.activity(), error);
        return new TableStatus(
                settings.topic(),
                settings.cluster().orElse(null),
                new TableStatus.Details(
                        shown,
                        progress.missedMessages(),
                        resolver.mappingFailures(),
                        progress.mirror().undecryptable(),
                        decoder == null ? 0 : decoder.waiting().count(),
                        decoder == null ? 0 : decoder.waiting().undecodable(),
                        saved.declared(),
                        settings.given(),
                        rows.served().indexes().states()));
    }

    private @Nullable String missingRowsError() {
        return damaged
                ? "the store was damaged, so rows that have not changed since may be missing or old"
                : withheldReason();
    }

    /** Returns why some of the topic's messages have not been applied, or null. Needs the lock. */
    @Nullable
    String withheldReason() {
        return null;
    }

    /** Returns the freshness of the table when it has applied all of its topic. */
    synchronized Freshness freshnessAtEnd() {
        String reason = staleReason.isEmpty() ? withheldReason() : staleReason;
        return reason == null ? Freshness.LIVE : new Freshness(State.STALE, 0, null, reason);
    }

    // Updating

    /** Needs the lock. */
    final void apply(List<Row> unmapped) {
        Runnable onDoubt = this::doubtImport;
        change(rows.filling(), unmapped, row -> resolver.resolve(row, rows, onDoubt));
        report(reported);
    }

    private void doubtImport() {
        if (staleReason.isEmpty()) {
            LOG.warnf("Table %s is stale: %s", settings.name(), DOUBTFUL_IMPORT);
            staleReason = DOUBTFUL_IMPORT;
            reported = reported.isFollowing() ? freshnessAtEnd() : reported;
        }
    }

    /** Ends the staleness that an import has caused, and saves that. Returns null if there is none. */
    synchronized @Nullable CompletableFuture<?> acceptImport() {
        if (!staleReason.equals(DOUBTFUL_IMPORT)) {
            return null;
        }
        staleReason = "";
        report(reported.isFollowing() ? freshnessAtEnd() : reported);
        return save();
    }

    /** Applies messages whose schemas have arrived, unless a rebuild has begun since they were read. */
    synchronized void applyRetried(WaitingMessages from, List<TableDecoder.Retried> messages) {
        checkOpen();
        if (decoder != null && decoder.waiting() == from) {
            Generation filling = rows.filling();
            change(filling, messages, message -> {
                Row row = decoder.endWait(message, key -> filling.get(new RowKey(key)));
                return row == null ? null : resolver.resolve(row, rows, this::doubtImport);
            });
            report(reported);
        }
    }

    /** The one place where rows change. {@code resolve} returns the row or tombstone to put, or null for no change. */
    final <T> void change(Generation target, List<T> changes, Function<T, @Nullable Row> resolve) {
        ChangeLog.Recorder watched = target == rows.served() ? changeLog.record(target) : null;
        for (T change : changes) {
            Row row = resolve.apply(change);
            if (row != null) {
                if (watched != null) {
                    watched.beforePut(new RowKey(row.key()), row);
                }
                target.put(row);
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
        rows.deletedKeys().beginEpoch();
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
        Progress progress = progress();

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
                progress.position(),
                progress.missedMessages(),
                progress.mirror(),
                staleReason,
                progress.rebuild());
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
        rows.close();
        changeLog.dropAll(reason);
        if (decoder != null) {
            decoder.close();
        }
    }

    final void checkOpen() {
        if (closed) {
            throw new CancellationException("the table is closed");
        }
    }
}
