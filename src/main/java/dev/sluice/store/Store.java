package dev.sluice.store;

import dev.sluice.config.Settings;
import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.Json;
import dev.sluice.runtime.TimeSource;
import dev.sluice.store.disk.DiskQuota;
import dev.sluice.store.disk.RefusedException;
import dev.sluice.store.disk.StoreDirectory;
import dev.sluice.store.disk.StoreException;
import dev.sluice.store.log.Batch;
import dev.sluice.store.log.ClockRecord;
import dev.sluice.store.log.Commit;
import dev.sluice.store.log.DeadLetterStore;
import dev.sluice.store.log.LaneStore;
import dev.sluice.store.log.LogReader;
import dev.sluice.store.log.Readers;
import dev.sluice.store.log.Schedule;
import dev.sluice.store.log.StoreClock;
import dev.sluice.store.log.TopicState;
import dev.sluice.store.repair.DamageReports;
import dev.sluice.store.repair.DatabaseReopener;
import dev.sluice.store.repair.Recovery;
import dev.sluice.store.retention.LogCleaner;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.Database;
import dev.sluice.store.rocks.Keys;
import dev.sluice.store.state.ProducerSequenceStore;
import dev.sluice.store.state.RowStore;
import java.security.SecureRandom;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** The way to everything on disk. Any thread may call it. */
public final class Store implements AutoCloseable {
    public static final int FORMAT_VERSION = 1;
    public static final int MAX_TOPICS = 20_000;

    /** Adds to a commit whatever must be stored together with a batch. */
    public interface AppendListener {
        void appended(Commit commit, String topic, Batch batch);
    }

    private final StoreDirectory directory;
    private final Settings settings;
    private final DamageReports damageReports;
    private final Database database;
    private final Recovery recovery;
    private final long runId = new SecureRandom().nextLong();
    private final Map<String, TopicState> topics = new ConcurrentHashMap<>();
    private final List<Consumer<TopicState>> topicListeners = new CopyOnWriteArrayList<>();
    private final StoreClock clock;
    private final DiskQuota quota;
    private final Schedule schedule;
    private final CommitWriter writer;
    private final Readers readers = new Readers();
    private final LogCleaner cleaner;
    private volatile AppendListener appendListener = (commit, topic, batch) -> {};

    private volatile Runnable onRepair = () -> {};
    private volatile ToLongFunction<String> hold = topic -> Long.MAX_VALUE;

    // Written by the writer's thread alone.
    private volatile int nextTopicId;
    private volatile long repairStamp;
    private final AtomicLong repairCount = new AtomicLong();

    private Store(StoreDirectory directory, Settings settings, TimeSource time) {
        this.directory = directory;
        this.settings = settings;
        quota = new DiskQuota(directory, settings.maxStoreBytes());
        damageReports = new DamageReports(directory);
        database = new Database(directory.database(), quota.quotaBytes());
        recovery = new Recovery(directory, database, quota);
        recovery.reopen(List.of(), () -> {});
        loadTopics();
        ClockRecord clockRecord = ClockRecord.decode(database.get(ColumnFamily.DEFAULT, Keys.CLOCK));
        clock = new StoreClock(time, clockRecord.time());
        schedule = new Schedule(database);
        writer = new CommitWriter(
                this, database, new DatabaseReopener(this, database, recovery), clockRecord.nextDelayNumber());
        cleaner = new LogCleaner(this, database, readers, damageReports);
        if (!quota.isDiskFull()) {
            quota.reserveFile().restore();
        }
    }

    /** Opens the store, and repairs it if need be. */
    public static Store open(Settings settings, TimeSource time) {
        StoreDirectory directory = StoreDirectory.open(settings.storePath());
        try {
            directory.prepare();
            directory.loadLibraries();
            Store store = new Store(directory, settings, time);
            store.writer.start();
            return store;
        } catch (RuntimeException e) {
            directory.close();
            throw e;
        }
    }

    private void loadTopics() {
        byte[] stamp = database.get(ColumnFamily.DEFAULT, Keys.REPAIR_STAMP);
        repairStamp = stamp == null ? 0 : new ByteReader(stamp).fixed(Long.BYTES);
        TopicState.readAll(database).forEach(this::remember);
    }

    private void remember(TopicState topic) {
        topics.put(topic.name(), topic);
        nextTopicId = Math.max(nextTopicId, topic.id + 1);
    }

    public void repaired() {
        loadTopics();
        schedule.publish(new Schedule.Heads());
        repairCount.incrementAndGet();
        topics.values().forEach(this::announce);
        onRepair.run();
    }

    /** Runs a step that must not fail. If it meets damage, that sets off a repair, after which it is run again. */
    public <T> T retryAfterRepair(Supplier<T> step) {
        long repairsBefore = repairCount();
        try {
            return step.get();
        } catch (StoreException | CompletionException e) {
            // The writer mends between two commits.
            update(commit -> {}).join();
            update(commit -> {}).join();
            if (repairCount() == repairsBefore) {
                throw e;
            }
            return step.get();
        }
    }

    /** How often the store was repaired while this agent ran. What was read before a repair may be gone after it. */
    public long repairCount() {
        return repairCount.get();
    }

    /** Changes with each repair, after which a position or a count may stand for another message than before. */
    public long repairStamp() {
        return repairStamp;
    }

    /** Runs {@code recover} now if damage may have cost rows, and again after each such repair. It must not block. */
    public void onRowsLost(Runnable recover) {
        onRepair = () -> {
            if (database.get(ColumnFamily.DEFAULT, Keys.ROWS_LOST) != null) {
                recover.run();
                // Behind whatever that has asked to be written, so that a crash cannot have the loss forgotten.
                var unused = update(commit -> commit.writes.delete(ColumnFamily.DEFAULT, Keys.ROWS_LOST));
            }
        };
        onRepair.run();
    }

    /** What was found damaged and what it cost, in sentences, until a person deletes the reports. */
    public List<String> damageReports() {
        return damageReports.readReports();
    }

    /** Ends the start. Until then the log stays as it was found, so that tables can catch up with it. */
    public void startTrimming() {
        recovery.stopBlockingReads();
        cleaner.start();
    }

    /** Applies a sender's change. The answer comes after the sync. */
    public <T> CompletableFuture<T> accept(Function<Commit, T> change) {
        return writer.submit(change, true);
    }

    /** Applies a change of the agent's own. The answer comes after the sync. */
    public <T> CompletableFuture<T> commit(Function<Commit, T> change) {
        return writer.submit(change, false);
    }

    /** As {@link #commit}, for a change that has nothing to tell. */
    public CompletableFuture<?> update(Consumer<Commit> change) {
        return commit(commit -> {
            change.accept(commit);
            return true;
        });
    }

    /** As {@link #update}, for a change that rests on what was read when {@link #repairCount} had the given value. */
    public CompletableFuture<?> updateUnlessRepaired(long repairsSeen, Consumer<Commit> change) {
        return update(commit -> {
            if (repairCount() != repairsSeen) {
                throw new RefusedException("the store was repaired meanwhile");
            }
            change.accept(commit);
        });
    }

    /** Shows the batches from the one that holds {@code position}, until the visitor returns false. */
    public void read(TopicState topic, long position, Predicate<Batch> visitor) {
        Batch.scan(database, topic, position, visitor);
    }

    /** A reader that starts at the position or, if that is null, at whatever is the oldest message. */
    public LogReader newReader(String topic, @Nullable Long position) {
        return new LogReader(this, readers, topic, position);
    }

    public @Nullable TopicState topic(String name) {
        return topics.get(name);
    }

    /** The position that the topic's next message gets. */
    public long end(String topic) {
        TopicState state = topics.get(topic);
        return state == null ? 0 : state.end;
    }

    public Collection<TopicState> topics() {
        return Collections.unmodifiableCollection(topics.values());
    }

    /** The listener runs on the writer's thread after each commit that changed a topic, and must not block. */
    public void onTopicChange(Consumer<TopicState> listener) {
        topicListeners.add(listener);
    }

    public void onAppend(AppendListener listener) {
        appendListener = listener;
    }

    /** For each topic, the position from which tables still need the log. Nothing from there on may be deleted. */
    public void holdLog(ToLongFunction<String> from) {
        hold = from;
    }

    public long heldFrom(String topic) {
        return hold.applyAsLong(topic);
    }

    /** The store's part of the agent's status. */
    public Json describe() {
        StoreException failure = failure();
        return new Json()
                .put("usedBytes", quota.usedBytes())
                .put("maxBytes", quota.maxBytes())
                .put("freeBytes", quota.freeBytes())
                .put("syncs", syncCount())
                .put("damage", damageReports())
                .putNullable("error", failure == null ? null : failure.getMessage());
    }

    public AppendListener appendListener() {
        return appendListener;
    }

    void publish(Commit commit, Collection<TopicState> changed) {
        changed.forEach(this::remember);
        quota.recordWrite(commit.bytes());
        schedule.publish(commit.heads);
        commit.synced();
        changed.forEach(this::announce);
    }

    private void announce(TopicState topic) {
        topicListeners.forEach(listener -> listener.accept(topic));
        readers.wake(topic.name());
    }

    public Settings settings() {
        return settings;
    }

    public int nextTopicId() {
        return nextTopicId;
    }

    public void retryWaiting() {
        writer.retryWaiting();
    }

    /** The random id of this start. */
    public long runId() {
        return runId;
    }

    public StoreClock clock() {
        return clock;
    }

    public DiskQuota quota() {
        return quota;
    }

    public Schedule schedule() {
        return schedule;
    }

    public LaneStore lanes() {
        return new LaneStore(database);
    }

    public DeadLetterStore deadLetters() {
        return new DeadLetterStore(this, database);
    }

    public RowStore rows() {
        return new RowStore(database);
    }

    public ProducerSequenceStore producerSequences() {
        return new ProducerSequenceStore(database);
    }

    public LogCleaner cleaner() {
        return cleaner;
    }

    public long syncCount() {
        return writer.syncs();
    }

    /** Why nothing can be stored until the store has reopened itself, if that is so. */
    public @Nullable StoreException failure() {
        return database.failure();
    }

    @Override
    public void close() {
        cleaner.close();
        writer.close();
        database.close();
        directory.close();
    }
}
