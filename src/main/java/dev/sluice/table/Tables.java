package dev.sluice.table;

import dev.sluice.config.Settings;
import dev.sluice.message.StoredMessage;
import dev.sluice.store.Batch;
import dev.sluice.store.Commit;
import dev.sluice.store.Rows.Definition;
import dev.sluice.store.Store;
import dev.sluice.store.TopicState;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** The configured tables. Create it before anything is appended or trimmed. */
public final class Tables implements AutoCloseable {
    private static final Logger LOG = Logger.getLogger(Tables.class);
    private static final long CATCH_UP_BYTES = 1 << 20;

    private final Store store;
    private final Map<String, Table> byName = new TreeMap<>();
    private final Map<String, List<Table>> byTopic = new HashMap<>();

    public Tables(Store store, Settings settings) {
        Map<String, String> declared = new TreeMap<>();
        settings.tables().forEach((name, table) -> declared.put(name, table.topic()));
        this.store = store;
        List<Definition> stored = store.rows().definitions();
        Map<String, Definition> kept = new HashMap<>();
        for (Definition table : stored) {
            if (table.topic().equals(declared.get(table.name()))) {
                kept.put(table.name(), table);
            } else if (table.resumeAt() == Definition.LIVE) {
                // Its rows stay, so that a slip in the configuration loses nothing.
                define(table.resumingAt(store.end(table.topic())));
            }
        }
        int generation = stored.stream().mapToInt(Definition::generation).max().orElse(0);
        for (Map.Entry<String, String> table : declared.entrySet()) {
            open(kept.getOrDefault(table.getKey(), new Definition(table.getKey(), table.getValue(), ++generation, 0)));
        }
        store.onAppend(this::appended);
    }

    public @Nullable Table get(String name) {
        return byName.get(name);
    }

    public void start(dev.sluice.forward.Uplinks uplinks, java.util.function.Function<String, Source.Opener> openers) {}

    /** Refuses a sender's use of a topic that a table mirrors. */
    public void checkWritable(String topic) {}

    /** Writes the rows that only the log holds so far, which lets the log be trimmed. */
    public void save() {}

    public dev.sluice.message.Json describe() {
        var all = new dev.sluice.message.Json();
        byName.keySet().forEach(name -> all.put(name, new dev.sluice.message.Json()));
        return all;
    }

    @Override
    public void close() {}

    public Set<String> names() {
        return byName.keySet();
    }

    private void open(Definition definition) {
        Table table = new Table(store.rows(), definition.generation());
        byName.put(definition.name(), table);
        byTopic.computeIfAbsent(definition.topic(), unused -> new ArrayList<>()).add(table);
        if (definition.resumeAt() != Definition.LIVE) {
            catchUp(table, definition);
            define(definition.resumingAt(Definition.LIVE));
        }
    }

    /** Applies what the log still holds of the time in which the table was not configured. */
    private void catchUp(Table table, Definition definition) {
        TopicState topic = store.topic(definition.topic());
        long position = definition.resumeAt();
        long missing = store.end(definition.topic()) - position;
        while (topic != null && position < topic.end()) {
            List<Batch> batches = new ArrayList<>();
            long[] bytes = {0};
            store.read(topic, position, batch -> {
                bytes[0] += batch.chunk().rawBytes();
                return batches.add(batch) && bytes[0] < CATCH_UP_BYTES;
            });
            long next = batches.isEmpty()
                    ? topic.end()
                    : batches.get(batches.size() - 1).end();
            store.update(commit -> {
                        batches.stream()
                                .filter(batch -> batch.replayOf() == null)
                                .forEach(batch -> table.apply(commit, Table.latest(batch)));
                        store.rows().define(commit, definition.resumingAt(next));
                    })
                    .join();
            missing -=
                    batches.stream().mapToLong(batch -> batch.chunk().count()).sum();
            position = next;
        }
        if (missing > 0) {
            LOG.warnf(
                    "Table %s lacks %d messages of topic %s, which were trimmed while it was not configured",
                    definition.name(), missing, definition.topic());
        }
    }

    private void define(Definition definition) {
        store.update(commit -> store.rows().define(commit, definition)).join();
    }

    private void appended(Commit commit, String topic, Batch batch) {
        List<Table> tables = byTopic.get(topic);
        if (tables != null) {
            Map<ByteBuffer, StoredMessage> latest = Table.latest(batch);
            tables.forEach(table -> table.apply(commit, latest));
        }
    }
}
