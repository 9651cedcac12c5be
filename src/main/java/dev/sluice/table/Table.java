package dev.sluice.table;

import dev.sluice.config.TableSettings;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.Json;
import dev.sluice.store.Store;
import dev.sluice.store.log.Commit;
import dev.sluice.store.state.RowStore.Row;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** One table. A row is the latest message with its key. Any thread may call it. */
public final class Table {
    private final Store store;
    private final TableSettings settings;
    private final RowResolver resolver;
    final TableMetadata metadata;
    final ChangeLog changeLog;

    private final List<Integer> discarded = new ArrayList<>();
    private volatile Generation served;

    /** The same as {@code served}, except during a rebuild. */
    private Generation filling;

    private volatile Freshness freshness = Freshness.LOADING;
    private @Nullable TableUpdater updater;

    Table(Store store, TableSettings settings, TableMetadata metadata, boolean emptyDeletes) {
        this.store = store;
        this.settings = settings;
        this.metadata = metadata;
        this.resolver = new RowResolver(settings, metadata, emptyDeletes);
        this.changeLog = new ChangeLog(store.runId());
        this.served = generation(metadata.generation);
        this.filling = metadata.nextGeneration == 0 ? served : generation(metadata.nextGeneration);
    }

    public TableSettings settings() {
        return settings;
    }

    public Freshness freshness() {
        return freshness;
    }

    public @Nullable StoredMessage get(byte[] bytes) {
        feeder().beforeRead();
        RowKey key = new RowKey(bytes);
        Generation rows;
        Row row;
        do {
            synchronized (this) {
                rows = served;
                row = rows.inMemory(key);
            }
            row = row != null ? row : rows.onDisk(key);
            // A generation that was replaced meanwhile may be gone already.
        } while (rows != served);
        return row == null || row.isTombstone() ? null : row.message();
    }

    /** Shows the rows in key order, until the visitor returns false. Gives the range that is left, if any may be. */
    public @Nullable KeyRange scan(KeyRange range, Predicate<StoredMessage> visitor) {
        try (RowIterator rows = cursor(range)) {
            for (StoredMessage row = rows.next(); row != null; row = rows.next()) {
                if (!visitor.test(row)) {
                    return range.after(RowKey.of(row).bytes);
                }
            }
        }
        return null;
    }

    /** A snapshot of at most so many rows, and then every change in the range. */
    public synchronized Watch watch(KeyRange range, long maxRows) {
        changeLog.checkCanWatch();
        return changeLog.watch(this, range, cursor(range), maxRows);
    }

    /** Completes once the table reflects all that its topic holds now. */
    public CompletableFuture<?> refresh() {
        return feeder().refresh();
    }

    /** Its settings, freshness and counts. */
    public synchronized Json describe() {
        Json keys = new Json();
        settings.given().forEach(keys::put);
        Json object = freshness.addTo(new Json()
                .put("topic", settings.topic())
                .put("cluster", settings.cluster().orElse(null)));
        if (freshness.error() == null) {
            object.put("error", flaw());
        }
        return object.put("lacks", metadata.lacks)
                .put("mappingFailures", metadata.mappingFailures)
                .put("undecryptable", metadata.undecryptable)
                .put("declared", metadata.declared)
                .put("settings", keys);
    }

    private @Nullable String flaw() {
        if (metadata.damaged) {
            return "the store was damaged, so rows that have not changed since may be missing or old";
        }
        return metadata.undecryptable > 0 && settings.cryptoFailureAction().equals("fail")
                ? metadata.undecryptable
                        + " messages cannot be decrypted, and are withheld until decryption-keys has their key"
                : null;
    }

    /** Names all changes so far. */
    public synchronized Json version() {
        return changeLog.version();
    }

    TableUpdater feeder() {
        return Objects.requireNonNull(updater);
    }

    void feedFrom(TableUpdater source) {
        updater = source;
    }

    /** {@code bytes} is the memory that the messages hold on to. */
    synchronized void apply(List<StoredMessage> messages, long bytes) {
        boolean visible = filling == served;
        List<Row> changed = visible && changeLog.isWatched() ? new ArrayList<>() : null;
        for (StoredMessage message : messages) {
            Row row = resolver.apply(message, filling);
            if (row != null && changed != null) {
                changed.add(row);
            }
        }
        if (changed != null && !changed.isEmpty()) {
            changeLog.add(changed, bytes);
        }
    }

    synchronized void report(Freshness now) {
        if (!now.equals(freshness)) {
            freshness = now;
            changeLog.add(now);
        }
    }

    /** Has what is applied from now on go to an empty generation. */
    synchronized void beginRebuild(int number) {
        if (filling != served) {
            discarded.add(filling.number);
        }
        filling = generation(number);
        metadata.nextGeneration = number;
    }

    /** Serves the generation that was being filled, if one was. */
    synchronized void finishRebuild() {
        if (filling != served) {
            changeLog.addRebuild(served, filling);
            discarded.add(served.number);
            served = filling;
            metadata.generation = served.number;
            metadata.nextGeneration = 0;
        }
    }

    /** Gives the step that writes the unsaved rows, together with the place that they reflect. Call it in a commit. */
    synchronized Consumer<Commit> beginSave() {
        Generation rows = filling;
        Consumer<Commit> write = rows.beginSave();
        List<Integer> gone = List.copyOf(discarded);
        byte[] place = metadata.encode();
        return write.andThen(commit -> {
            store.rows().putTableMetadata(commit, metadata.name, metadata.identity, place);
            gone.forEach(number -> store.rows().discard(commit, number));
            commit.afterSync(() -> saved(rows, gone));
        });
    }

    private synchronized void saved(Generation rows, List<Integer> gone) {
        rows.saved();
        discarded.removeAll(gone);
    }

    void close(String reason) {
        feeder().stop();
        synchronized (this) {
            changeLog.dropAll(reason);
        }
    }

    private synchronized RowIterator cursor(KeyRange range) {
        feeder().beforeRead();
        return served.iterator(range);
    }

    private Generation generation(int number) {
        return new Generation(store.rows(), number, settings.byEventTime());
    }
}
