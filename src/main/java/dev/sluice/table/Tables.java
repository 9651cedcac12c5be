package dev.sluice.table;

import dev.sluice.config.ClusterSettings;
import dev.sluice.config.ConfigException;
import dev.sluice.config.Settings;
import dev.sluice.config.TableSettings;
import dev.sluice.message.internal.Json;
import dev.sluice.store.Store;
import dev.sluice.store.log.TopicState;
import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.ClusterContexts;
import dev.sluice.upstream.TopicReader;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** All tables: those of the configuration, and those that programs have declared. Create it before any trimming. */
public final class Tables implements AutoCloseable {
    private static final Logger LOG = Logger.getLogger(Tables.class);
    private static final int MAX_TABLES = 1_000;

    /** Each has a thread and a connection of its own. */
    private static final int MAX_MIRRORS = 100;

    private final Store store;
    private final Settings settings;
    private final TableExecutor executor = new TableExecutor();
    private final LocalTables locals;
    private final Map<String, Table> byName = new ConcurrentSkipListMap<>();
    private volatile Map<String, String> mirrorOfTopic = Map.of();

    /** Definitions whose rows are kept although nothing uses them, so that a slip in the configuration loses nothing. */
    private final List<TableMetadata> unused = new CopyOnWriteArrayList<>();

    private final AtomicInteger lastGeneration = new AtomicInteger();
    private Consumer<Table> connect = table -> {};

    public Tables(Store store, Settings settings) {
        this.store = store;
        this.settings = settings;
        this.locals = new LocalTables(store, executor);
        store.rows().tableMetadata().forEach(bytes -> unused.add(TableMetadata.decode(bytes)));
        List<Integer> taken = new ArrayList<>(store.rows().discardedGenerations());
        unused.forEach(table -> Collections.addAll(taken, table.generation, table.nextGeneration));
        if (store.repairStamp() != 0) {
            taken.addAll(discardOrphans(taken));
        }
        lastGeneration.set(taken.stream().reduce(0, Math::max));
        settings.tables().values().forEach(table -> open(table, false));
        for (TableMetadata metadata : unused) {
            String cluster = metadata.keys.get("cluster");
            if (metadata.declared
                    && !byName.containsKey(metadata.name)
                    && (cluster == null || settings.clusters().containsKey(cluster))) {
                reopen(metadata);
            } else if (metadata.built && cluster == null) {
                retire(metadata);
            }
        }
    }

    /** A declared table that no longer fits the configuration must not stop the agent, which alone can drop it. */
    private void reopen(TableMetadata declared) {
        try {
            open(TableSettings.of(declared.name, declared.keys, settings.clusters()), true);
        } catch (ConfigException e) {
            LOG.warnf("The declared table %s is out of use, and keeps its rows: %s", declared.name, e.getMessage());
        }
    }

    /** Damage may have cost a definition and left its rows, which no other table must inherit. */
    private List<Integer> discardOrphans(List<Integer> known) {
        List<Integer> orphans = new ArrayList<>(store.rows().storedGenerations());
        orphans.removeAll(known);
        if (!orphans.isEmpty()) {
            var unused = store.update(
                    commit -> orphans.forEach(orphan -> store.rows().discard(commit, orphan)));
        }
        return orphans;
    }

    /** Connects the mirrors. {@code openers} gives the source for each type of cluster. */
    public synchronized void start(ClusterContexts contexts, Function<String, TopicReader.Opener> openers) {
        connect = table -> {
            if (table.feeder() instanceof Mirror mirror) {
                ClusterContext context = contexts.of(table.settings().cluster().orElseThrow());
                mirror.start(context, openers.apply(context.settings().type()));
            }
        };
        byName.values().forEach(connect);
        clearDiscarded();
    }

    public @Nullable Table get(String name) {
        return byName.get(name);
    }

    public Set<String> names() {
        return byName.keySet();
    }

    /** Refuses a sender's use of a topic that a table mirrors. */
    public void checkWritable(String topic) {
        String mirror = mirrorOfTopic.get(topic);
        if (mirror != null && !settings.topic(topic).allowLocalWrites()) {
            throw new TableConflictException("topic " + topic + " is mirrored by table " + mirror
                    + "; to send to it all the same, set sluice.topic." + topic + ".local-writes=allow");
        }
    }

    /**
     * Declares a table durably, or changes those settings of a declared one that leave its rows as they are. It blocks.
     *
     * @param partial whether a local table may lack messages that have been trimmed
     */
    public synchronized Table declare(String name, Map<String, String> keys, boolean partial) {
        TableSettings wanted = TableSettings.of(name, keys, settings.clusters());
        Table existing = byName.get(name);
        if (existing != null && existing.settings().equals(wanted)) {
            return existing;
        }
        if (existing != null
                && (!existing.metadata.declared || !existing.metadata.identity.equals(wanted.identity()))) {
            throw new TableConflictException("table " + name + " is defined otherwise; choose another name");
        }
        if (existing != null) {
            shut(existing, "the table's settings were changed");
        } else if (!partial && wanted.cluster().isEmpty()) {
            refuseIfTrimmed(wanted.topic());
        }
        checkRoom(wanted);
        Table table = open(wanted, true);
        connect.accept(table);
        return table;
    }

    private void refuseIfTrimmed(String topic) {
        TopicState state = store.topic(topic);
        if (state != null && state.stored() < state.end()) {
            throw new TableConflictException(
                    (state.end() - state.stored()) + " messages of topic " + topic
                            + " have been trimmed, so a new table would lack them; accept a partial view, or configure the table before sending");
        }
    }

    /** Deletes all rows kept under a name but those of a configured table, and says whether there were any. It blocks. */
    public synchronized boolean drop(String name) {
        Table table = byName.get(name);
        if (table != null && table.metadata.declared) {
            shut(table, "the table was dropped");
        }
        List<TableMetadata> doomed =
                unused.stream().filter(metadata -> metadata.name.equals(name)).toList();
        if (doomed.isEmpty() && table != null) {
            throw new TableConflictException(
                    "table " + name + " is still configured; remove it and restart the agent first");
        }
        store.update(commit -> doomed.forEach(metadata -> {
                    store.rows().deleteTableMetadata(commit, name, metadata.identity);
                    store.rows().discard(commit, metadata.generation);
                    if (metadata.nextGeneration != 0) {
                        store.rows().discard(commit, metadata.nextGeneration);
                    }
                }))
                .join();
        unused.removeAll(doomed);
        clearDiscarded();
        return !doomed.isEmpty();
    }

    /** Writes the rows that only the log holds so far, which lets the log be trimmed. */
    public void save() {
        locals.save().join();
    }

    /** Has each table do what it can about rows that the store has lost. */
    public void recover() {
        for (TableMetadata metadata : unused) {
            metadata.damaged = true;
            var unusedResult = save(metadata);
        }
        byName.values().forEach(table -> table.feeder().recover());
    }

    /** Each table by its name, those whose rows are merely kept included. */
    public Json describe() {
        Map<String, Json> all = new TreeMap<>();
        unused.forEach(metadata -> all.put(
                metadata.name,
                new Json()
                        .put("topic", metadata.keys.get("topic"))
                        .put("cluster", metadata.keys.get("cluster"))
                        .put("state", "removed")));
        byName.forEach((name, table) -> all.put(name, table.describe()));
        Json object = new Json();
        all.forEach(object::put);
        return object;
    }

    private Table open(TableSettings wanted, boolean declared) {
        TableMetadata metadata = unused.stream()
                .filter(known -> known.name.equals(wanted.name()) && known.identity.equals(wanted.identity()))
                .findFirst()
                .orElseGet(() -> new TableMetadata(wanted.name(), wanted.identity(), lastGeneration.incrementAndGet()));
        if (!unused.contains(metadata) || metadata.declared != declared || !metadata.keys.equals(wanted.given())) {
            define(metadata, wanted, declared);
        }
        unused.remove(metadata);
        ClusterSettings cluster = wanted.cluster().map(settings.clusters()::get).orElse(null);
        Table table = new Table(store, wanted, metadata, cluster == null || !cluster.isKafka());
        if (cluster == null) {
            locals.add(table);
        } else {
            table.feedFrom(new Mirror(store, table, lastGeneration::incrementAndGet, this::clearDiscarded));
        }
        byName.put(wanted.name(), table);
        if (cluster != null) {
            findMirroredTopics();
        }
        return table;
    }

    private void checkRoom(TableSettings wanted) {
        long mirrors = byName.values().stream()
                .filter(table -> table.feeder() instanceof Mirror)
                .count();
        if (byName.size() >= MAX_TABLES || (wanted.cluster().isPresent() && mirrors >= MAX_MIRRORS)) {
            throw new TableConflictException("an agent has at most " + MAX_TABLES + " tables, of which " + MAX_MIRRORS
                    + " are mirrors; drop some");
        }
    }

    /** The configuration's tables open on a full disk too. Their definitions are then written with their first rows. */
    private void define(TableMetadata metadata, TableSettings wanted, boolean declared) {
        metadata.declared = declared;
        metadata.keys = wanted.given();
        CompletableFuture<?> stored = save(metadata);
        if (declared) {
            stored.join();
        }
    }

    private CompletableFuture<?> save(TableMetadata metadata) {
        byte[] encoded = metadata.encode();
        return store.update(commit -> store.rows().putTableMetadata(commit, metadata.name, metadata.identity, encoded));
    }

    /** Saves what a local table that is no longer configured had only in the log, and lets go of the log. */
    private void retire(TableMetadata metadata) {
        Table table = new Table(store, TableSettings.of(metadata.name, metadata.keys, Map.of()), metadata, true);
        locals.add(table);
        metadata.built = false;
        LocalTableUpdater follower = (LocalTableUpdater) table.feeder();
        store.update(follower::save).exceptionally(error -> null).join();
        follower.stop();
        locals.remove(follower);
    }

    /** Takes a table out of use, with its rows saved. */
    private void shut(Table table, String reason) {
        if (table.feeder() instanceof LocalTableUpdater follower) {
            store.update(follower::save).join();
            locals.remove(follower);
        }
        table.close(reason);
        // Behind the last save of a mirror.
        store.update(commit -> {}).join();
        byName.remove(table.settings().name());
        unused.add(table.metadata);
        findMirroredTopics();
    }

    private void findMirroredTopics() {
        mirrorOfTopic = byName.values().stream()
                .map(Table::settings)
                .filter(table -> table.cluster().isPresent())
                .collect(Collectors.toMap(TableSettings::topic, TableSettings::name, (first, other) -> first));
    }

    private void clearDiscarded() {
        executor.run(() -> store.rows().deleteDiscarded(store));
    }

    @Override
    public void close() {
        executor.close();
        // If this fails, the next start reads the log again.
        locals.save().exceptionally(error -> null).join();
        byName.values().forEach(table -> table.close("the agent is stopping"));
    }
}
