package dev.sluice.store;

import dev.sluice.config.Settings;
import dev.sluice.message.ByteReader;
import dev.sluice.message.Json;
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
    static final int MAX_TOPICS = 20_000;

    /** Adds to a commit whatever must be stored together with a batch. */
    public interface AppendListener {
        void appended(Commit commit, String topic, Batch batch);
    }

    private final Folder folder;
    private final Settings settings;
    private final Damage damage;
    private final Database database;
    private final Recovery recovery;
    private final long run = new SecureRandom().nextLong();
    private final Map<String, TopicState> topics = new ConcurrentHashMap<>();
    private final List<Consumer<TopicState>> topicListeners = new CopyOnWriteArrayList<>();
    private final Clocks clocks;
    private final Space space;
    private final Schedule schedule;
    private final Writer writer;
    private final Readers readers = new Readers();
    private final Janitor janitor;
    private volatile AppendListener appendListener = (commit, topic, batch) -> {};

    private volatile Runnable onRepair = () -> {};
    private volatile ToLongFunction<String> hold = topic -> Long.MAX_VALUE;

    // Written by the writer's thread alone.
    private volatile int nextTopicId;
    private volatile long repairStamp;
    private final AtomicLong repairs = new AtomicLong();

    private Store(Folder folder, Settings settings, TimeSource time) {
        this.folder = folder;
        this.settings = settings;
        space = new Space(folder, settings.maxStoreBytes());
        damage = new Damage(folder);
        database = new Database(folder.database(), space.quotaBytes());
        recovery = new Recovery(folder, database, space);
        recovery.reopen(List.of(), () -> {});
        loadTopics();
        Totals totals = Totals.decode(database.get(Family.DEFAULT, Keys.CLOCKS));
        clocks = new Clocks(time, totals.time());
        schedule = new Schedule(database);
        writer = new Writer(this, database, new Mender(this, database, recovery), totals.nextNumber());
        janitor = new Janitor(this, database, readers, damage);
        if (!space.isDiskFull()) {
            space.ballast().restore();
        }
    }

    /** Opens the store, and repairs it if need be. */
    public static Store open(Settings settings, TimeSource time) {
        Folder folder = Folder.claim(settings.storePath());
        try {
            folder.furnish();
            folder.loadLibraries();
            Store store = new Store(folder, settings, time);
            store.writer.start();
            return store;
        } catch (RuntimeException e) {
            folder.close();
            throw e;
        }
    }

    private void loadTopics() {
        byte[] stamp = database.get(Family.DEFAULT, Keys.REPAIR_STAMP);
        repairStamp = stamp == null ? 0 : new ByteReader(stamp).fixed(Long.BYTES);
        TopicState.readAll(database).forEach(this::remember);
    }

    private void remember(TopicState topic) {
        topics.put(topic.name(), topic);
        nextTopicId = Math.max(nextTopicId, topic.id + 1);
    }

    void repaired() {
        loadTopics();
        schedule.publish(new Schedule.Heads());
        repairs.incrementAndGet();
        topics.values().forEach(this::announce);
        onRepair.run();
    }

    /** Runs a step that must not fail. If it meets damage, that sets off a repair, after which it is run again. */
    public <T> T despiteDamage(Supplier<T> step) {
        long repairsBefore = repairs();
        try {
            return step.get();
        } catch (StoreException | CompletionException e) {
            // The writer mends between two commits.
            update(commit -> {}).join();
            update(commit -> {}).join();
            if (repairs() == repairsBefore) {
                throw e;
            }
            return step.get();
        }
    }

    /** How often the store was repaired while this agent ran. What was read before a repair may be gone after it. */
    public long repairs() {
        return repairs.get();
    }

    /** Changes with each repair, after which a position or a count may stand for another message than before. */
    public long repairStamp() {
        return repairStamp;
    }

    /** Runs {@code recover} now if damage may have cost rows, and again after each such repair. It must not block. */
    public void onRowsLost(Runnable recover) {
        onRepair = () -> {
            if (database.get(Family.DEFAULT, Keys.ROWS_LOST) != null) {
                recover.run();
                // Behind whatever that has asked to be written, so that a crash cannot have the loss forgotten.
                var unused = update(commit -> commit.writes.delete(Family.DEFAULT, Keys.ROWS_LOST));
            }
        };
        onRepair.run();
    }

    /** What was found damaged and what it cost, in sentences, until a person deletes the reports. */
    public List<String> damage() {
        return damage.sentences();
    }

    /** Ends the start. Until then the log stays as it was found, so that tables can catch up with it. */
    public void startTrimming() {
        recovery.stopHoldingReads();
        janitor.start();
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

    /** As {@link #update}, for a change that rests on what was read when {@link #repairs} had the given value. */
    public CompletableFuture<?> updateUnlessRepaired(long repairsSeen, Consumer<Commit> change) {
        return update(commit -> {
            if (repairs() != repairsSeen) {
                throw new Refusal("the store was repaired meanwhile");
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

    long heldFrom(String topic) {
        return hold.applyAsLong(topic);
    }

    /** The store's part of the agent's status. */
    public Json describe() {
        StoreException failure = failure();
        return new Json()
                .put("usedBytes", space.usedBytes())
                .put("maxBytes", space.maxBytes())
                .put("freeBytes", space.freeBytes())
                .put("syncs", syncs())
                .put("damage", damage())
                .putNullable("error", failure == null ? null : failure.getMessage());
    }

    AppendListener appendListener() {
        return appendListener;
    }

    void publish(Commit commit, Collection<TopicState> changed) {
        changed.forEach(this::remember);
        space.wrote(commit.bytes());
        schedule.publish(commit.heads);
        commit.synced();
        changed.forEach(this::announce);
    }

    private void announce(TopicState topic) {
        topicListeners.forEach(listener -> listener.accept(topic));
        readers.wake(topic.name());
    }

    Settings settings() {
        return settings;
    }

    int nextTopicId() {
        return nextTopicId;
    }

    void retryWaiting() {
        writer.retryWaiting();
    }

    /** The random id of this start. */
    public long run() {
        return run;
    }

    public Clocks clocks() {
        return clocks;
    }

    public Space space() {
        return space;
    }

    public Schedule schedule() {
        return schedule;
    }

    public Lanes lanes() {
        return new Lanes(database);
    }

    public DeadLetters deadLetters() {
        return new DeadLetters(this, database);
    }

    public Rows rows() {
        return new Rows(database);
    }

    public Marks marks() {
        return new Marks(database);
    }

    Janitor janitor() {
        return janitor;
    }

    public long syncs() {
        return writer.syncs();
    }

    /** Why nothing can be stored until the store has reopened itself, if that is so. */
    public @Nullable StoreException failure() {
        return database.trouble();
    }

    @Override
    public void close() {
        janitor.close();
        writer.close();
        database.close();
        folder.close();
    }
}
