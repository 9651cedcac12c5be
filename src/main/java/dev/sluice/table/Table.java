package dev.sluice.table;

import dev.sluice.config.TableSettings;
import dev.sluice.message.Json;
import dev.sluice.message.StoredMessage;
import dev.sluice.store.Commit;
import dev.sluice.store.Rows.Row;
import dev.sluice.store.Store;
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
    private final Rule rule;
    final Definition definition;
    final Changes changes;

    private final List<Integer> discarded = new ArrayList<>();
    private volatile Generation served;

    /** The same as {@code served}, except during a rebuild. */
    private Generation filling;

    private volatile Freshness freshness = Freshness.LOADING;
    private @Nullable Feeder feeder;

    Table(Store store, TableSettings settings, Definition definition, boolean emptyDeletes) {
        this.store = store;
        this.settings = settings;
        this.definition = definition;
        this.rule = new Rule(settings, definition, emptyDeletes);
        this.changes = new Changes(store.run());
        this.served = generation(definition.generation);
        this.filling = definition.nextGeneration == 0 ? served : generation(definition.nextGeneration);
    }

    public TableSettings settings() {
        return settings;
    }

    public Freshness freshness() {
        return freshness;
    }

    public @Nullable StoredMessage get(byte[] bytes) {
        feeder().beforeRead();
        Key key = new Key(bytes);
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
    public @Nullable Range scan(Range range, Predicate<StoredMessage> visitor) {
        try (Cursor rows = cursor(range)) {
            for (StoredMessage row = rows.next(); row != null; row = rows.next()) {
                if (!visitor.test(row)) {
                    return range.after(Key.of(row).bytes);
                }
            }
        }
        return null;
    }

    /** A snapshot of at most so many rows, and then every change in the range. */
    public synchronized Watch watch(Range range, long maxRows) {
        changes.checkRoom();
        return changes.watch(this, range, cursor(range), maxRows);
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
        return object.put("lacks", definition.lacks)
                .put("mappingFailures", definition.mappingFailures)
                .put("undecryptable", definition.undecryptable)
                .put("declared", definition.declared)
                .put("settings", keys);
    }

    private @Nullable String flaw() {
        if (definition.damaged) {
            return "the store was damaged, so rows that have not changed since may be missing or old";
        }
        return definition.undecryptable > 0 && settings.cryptoFailureAction().equals("fail")
                ? definition.undecryptable
                        + " messages cannot be decrypted, and are withheld until decryption-keys has their key"
                : null;
    }

    /** Names all changes so far. */
    public synchronized Json version() {
        return changes.version();
    }

    Feeder feeder() {
        return Objects.requireNonNull(feeder);
    }

    void feedFrom(Feeder source) {
        feeder = source;
    }

    /** {@code bytes} is the memory that the messages hold on to. */
    synchronized void apply(List<StoredMessage> messages, long bytes) {
        boolean visible = filling == served;
        List<Row> changed = visible && changes.isWatched() ? new ArrayList<>() : null;
        for (StoredMessage message : messages) {
            Row row = rule.apply(message, filling);
            if (row != null && changed != null) {
                changed.add(row);
            }
        }
        if (changed != null && !changed.isEmpty()) {
            changes.add(changed, bytes);
        }
    }

    synchronized void report(Freshness now) {
        if (!now.equals(freshness)) {
            freshness = now;
            changes.add(now);
        }
    }

    /** Has what is applied from now on go to an empty generation. */
    synchronized void beginRebuild(int number) {
        if (filling != served) {
            discarded.add(filling.number);
        }
        filling = generation(number);
        definition.nextGeneration = number;
    }

    /** Serves the generation that was being filled, if one was. */
    synchronized void finishRebuild() {
        if (filling != served) {
            changes.addRebuild(served, filling);
            discarded.add(served.number);
            served = filling;
            definition.generation = served.number;
            definition.nextGeneration = 0;
        }
    }

    /** Gives the step that writes the unsaved rows, together with the place that they reflect. Call it in a commit. */
    synchronized Consumer<Commit> beginSave() {
        Generation rows = filling;
        Consumer<Commit> write = rows.beginSave();
        List<Integer> gone = List.copyOf(discarded);
        byte[] place = definition.encode();
        return write.andThen(commit -> {
            store.rows().define(commit, definition.name, definition.identity, place);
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
            changes.dropAll(reason);
        }
    }

    private synchronized Cursor cursor(Range range) {
        feeder().beforeRead();
        return served.cursor(range);
    }

    private Generation generation(int number) {
        return new Generation(store.rows(), number, settings.byEventTime());
    }
}
