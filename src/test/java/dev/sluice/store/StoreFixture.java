package dev.sluice.store;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.config.ConfigFile;
import dev.sluice.config.LiveSettings;
import dev.sluice.config.Settings;
import dev.sluice.intake.AppendRequestBuilder;
import dev.sluice.intake.AppendResult;
import dev.sluice.intake.Intake;
import dev.sluice.message.Message;
import dev.sluice.message.MessageBuilder;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.RawMessageBuilder;
import dev.sluice.runtime.TimeSource;
import dev.sluice.store.disk.DiskFiles;
import dev.sluice.store.disk.StoreException;
import dev.sluice.store.log.Chunk;
import dev.sluice.store.log.ChunkBuilder;
import dev.sluice.store.log.Commit;
import dev.sluice.store.log.LaneCounter;
import dev.sluice.store.log.LaneState;
import dev.sluice.store.log.Lanes;
import dev.sluice.store.log.LogReader;
import dev.sluice.store.log.TopicReconciler;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.Compactions;
import dev.sluice.store.rocks.NativeLibraries;
import dev.sluice.store.state.KeyRange;
import dev.sluice.subscription.DeclaredPositions;
import dev.sluice.table.Table;
import dev.sluice.table.Tables;
import dev.sluice.table.query.Filter;
import dev.sluice.table.query.Query;
import dev.sluice.table.scan.QueryScan;
import dev.sluice.testing.Harness;
import dev.sluice.topic.TopicAdmin;
import dev.sluice.upstream.Traffic;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;

/** A real store with its intake and tables. The test moves the clocks, and runs the cleaner's rounds. */
public final class StoreFixture implements TimeSource, AutoCloseable {
    public static final String TOPIC = "t";
    public static final String A_AND_B = "sluice.cluster.a.servers=a:1\nsluice.cluster.b.servers=b:1\n";

    private final Path directory;
    public volatile long wall = 1_800_000_000_000L;
    volatile long monotonic;
    public LiveSettings settings;
    public Store store;
    public Intake intake;
    public Tables tables;
    public final Map<String, Traffic> registryTraffic = new ConcurrentHashMap<>();

    public StoreFixture(Path directory, String configuration) {
        loadNativeLibraries();
        this.directory = directory;
        open(configuration);
    }

    /** The libraries stay mapped, so they must not be in a directory that a test removes. */
    public static void loadNativeLibraries() {
        try {
            NativeLibraries.load(Path.of("target/test-libraries"));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns a chunk of one message that goes to no cluster. */
    public static Chunk chunk(String value) {
        ChunkBuilder builder = new ChunkBuilder(List.of(), name -> true, 1);
        builder.add(message(value).build());
        return builder.finish();
    }

    public static MessageBuilder message(String value) {
        return Message.builder().value(value);
    }

    /** Builds the message as a named producer would send it. */
    public static Message sequenced(MessageBuilder message, String producer, long sequenceId) {
        return new RawMessageBuilder(message.build())
                .producer(producer)
                .sequenceId(sequenceId)
                .build();
    }

    /** Returns the lines of a closed store's export. */
    public static List<String> export(Path directory) {
        List<String> lines = new ArrayList<>();
        try (OfflineStore store = OfflineStore.open(directory)) {
            StoreExport.write(
                    store,
                    store.topics(),
                    DeclaredPositions.read(store.subscriptions()),
                    store.agentName().orElse(null),
                    line -> lines.add(line.toString()));
        }
        return lines;
    }

    public void open(String configuration) {
        settings = new LiveSettings(read(configuration));
        monotonic = -monotonic + 12_345;
        store = Store.open(settings, this);
        tables = store.retryAfterRepair(() -> new Tables(
                store, settings, cluster -> registryTraffic.computeIfAbsent(cluster, unused -> new Traffic())));

        intake = new Intake(store, settings, tables::checkWritable);
        intake.start();
    }

    private Settings read(String configuration) {
        return Settings.read(new ConfigFile(null, configuration, Map.of("SLUICE_STORE_PATH", directory.toString())));
    }

    /** Changes the settings of the open store, as a reload does. */
    public void reload(String configuration) {
        Settings next = read(configuration);
        intake.reconfigure(next);
        settings.set(next);
    }

    public void reopen(String configuration) {
        close();
        open(configuration);
    }

    /** Reopens the store as after a crash: the tables lose all that they have not saved. */
    public void crash(String configuration) {
        intake.close();
        store.close();
        tables.close();
        open(configuration);
    }

    /** Moves both clocks, and releases what falls due. */
    public void advanceTime(long millis) {
        store.update(commit -> {
                    set(wall + millis, monotonic + millis);
                })
                .join();
        release();
    }

    /** Moves the wall clock alone. */
    public void stepWallClock(long millis) {
        set(wall + millis, monotonic);
    }

    private void set(long newWall, long newMonotonic) {
        wall = newWall;
        monotonic = newMonotonic;
    }

    public void release() {
        while (store.schedule().heads().millisLeft(store.clock().now()) <= 0) {
            store.commit(commit -> store.schedule().releaseUpTo(commit, Integer.MAX_VALUE))
                    .join();
        }
    }

    /** Returns a table that is ready for a read. */
    public Table table(String name) {
        Table table = tables.get(name);
        table.catchUp().join();
        return table;
    }

    /** Returns the values of a table's rows in a range, by their keys and in key order. */
    public static Map<String, String> rows(Table table, KeyRange range) {
        Map<String, String> rows = new LinkedHashMap<>();
        QueryScan.Visitor add = (row, position) -> {
            assertThat(rows.put(row.message().getKey(), row.message().getText()))
                    .isNull();
            return true;
        };
        try (QueryScan scan = table.query(new Query(range, Filter.NONE), Long.MAX_VALUE)) {
            while (scan.step(add)) {}
        }
        return rows;
    }

    /** Returns the losses that a repair would report now. */
    public List<String> recount() {
        return TopicReconciler.check(store.database());
    }

    public TopicAdmin topics() {
        return new TopicAdmin(store, settings);
    }

    public void saveTablesAndTrim() {
        tables.save();
        store.cleaner().runRound();
    }

    /**
     * Waits until a compaction has freed its space. RocksDB may delete the old files a moment after it has returned.
     */
    public void awaitDatabaseBelow(long bytes) {
        Harness.eventually(
                () -> assertThat(DiskFiles.size(directory.resolve("db"))).isLessThan(bytes));
        store.quota().measure();
    }

    /** Ends a job as a sync does that reports a failure although all its bytes have reached the disk. */
    public void failAfterWriting(Commit commit) {
        commit.writes().sync();
        StoreException failure = new StoreException("the sync has failed");
        store.database().fail(failure);
        throw failure;
    }

    public void compactLog() {
        store.database().flush();
        new Compactions(store.database()).compact(ColumnFamily.LOG, null, null);
    }

    public AppendResult send(MessageBuilder... messages) {
        return send(TOPIC, List.of(messages).stream().map(MessageBuilder::build).toList());
    }

    public AppendResult send(String topic, List<Message> messages) {
        AppendRequestBuilder builder = intake.begin(topic, 100);
        messages.forEach(builder::add);
        return commit(builder);
    }

    public static AppendResult commit(AppendRequestBuilder builder) {
        try {
            return builder.commit().join();
        } catch (CompletionException e) {
            throw (RuntimeException) e.getCause();
        }
    }

    public LaneState lane(String cluster) {
        return store.topic(TOPIC).lanes().get(cluster);
    }

    /** Moves a cursor to the end of the topic. */
    public void deliver(String cluster) {
        Lanes.Progress all =
                new Lanes.Progress(TOPIC, store.end(TOPIC), lane(cluster).count(LaneCounter.QUEUED), 0, 0, 0);
        store.update(commit -> Lanes.advance(commit, cluster, all)).join();
    }

    public List<StoredMessage> stored() {
        List<StoredMessage> all = new ArrayList<>();
        try (LogReader reader = store.newReader(TOPIC, null)) {
            while (reader.position() < store.end(TOPIC)) {
                all.addAll(reader.next(Long.MAX_VALUE, Long.MAX_VALUE, null).messages());
            }
        }
        return all;
    }

    public List<String> values() {
        return stored().stream().map(Message::getText).toList();
    }

    @Override
    public long wall() {
        return wall;
    }

    @Override
    public long monotonic() {
        return monotonic;
    }

    @Override
    public void close() {
        intake.close();
        tables.close();
        store.close();
    }
}
