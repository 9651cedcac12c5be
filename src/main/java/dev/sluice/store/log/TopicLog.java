package dev.sluice.store.log;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.runtime.Listeners;
import dev.sluice.runtime.Registration;
import dev.sluice.store.log.StoreClock.ClockRecord;
import dev.sluice.store.log.range.PositionRange;
import dev.sluice.store.rocks.BufferedView;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.Database;
import dev.sluice.store.rocks.Keys;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** The synced state of all topics, and the reads of their logs. Any thread may read. Only the writer thread updates. */
public final class TopicLog {
    private final Database database;
    private final LogFollowers followers;
    private final long runId = new SecureRandom().nextLong();
    private final Map<String, TopicState> topics = new ConcurrentHashMap<>();
    private final Listeners<TopicState> topicListeners = new Listeners<>();
    private final Listeners<List<TopicState>> archiveListeners = new Listeners<>();
    private final AtomicLong repairCount = new AtomicLong();
    private volatile long repairStamp;
    private volatile ScheduleHeads scheduleHeads = new ScheduleHeads();

    /** Confined to the cleaner's thread, which reads every batch once more before it deletes it. */
    private final BufferedView sweepView;

    // Confined to the writer thread.
    private int nextTopicId;
    private long nextDelayNumber;
    private final Set<String> deletedTopics = ConcurrentHashMap.newKeySet();

    public TopicLog(Database database, StoreClock clock) {
        this.database = database;
        this.followers = new LogFollowers(clock);
        this.sweepView = new BufferedView(database, Chunk.FULL_BYTES / 2);
        load(TopicRecord.readAll(database));
    }

    private void load(List<TopicState> stored) {
        byte[] stamp = database.get(ColumnFamily.DEFAULT, Keys.REPAIR_STAMP);
        repairStamp = stamp == null ? 0 : new ByteReader(stamp).fixed(Long.BYTES);
        stored.forEach(this::put);
        scheduleHeads = new ScheduleHeads();
        nextDelayNumber = Math.max(nextDelayNumber, ClockRecord.read(database).nextDelayNumber());
    }

    /** Reads the state again after the database was reopened, and tells all listeners. */
    public void reload(boolean repaired) {
        List<TopicState> stored = TopicRecord.readAll(database);
        load(stored);
        // A commit that has archived topics may be on the disk although it has failed.
        Set<String> names = stored.stream().map(TopicState::name).collect(Collectors.toSet());
        forget(topics.values().stream()
                .filter(topic -> topic.deleted && !names.contains(topic.name()))
                .toList());
        if (repaired) {
            repairCount.incrementAndGet();
        }
        for (TopicState topic : topics.values()) {
            notifyChange(topic);
            followers.notifyAppend(topic.name(), 0, 0);
        }
    }

    /** Makes the state of a synced commit visible. */
    void publish(Collection<TopicState> changed, ScheduleHeads heads, long delayNumber) {
        changed.forEach(this::put);
        scheduleHeads = heads;
        nextDelayNumber = delayNumber;
    }

    private void put(TopicState topic) {
        if (!topic.deleted && (!topics.containsKey(topic.name()) || deletedTopics.contains(topic.name()))) {
            followers.notifyNewTopic(topic);
        }
        topic.compact();
        topics.put(topic.name(), topic);
        if (topic.deleted) {
            deletedTopics.add(topic.name());
        } else {
            deletedTopics.remove(topic.name());
        }
        nextTopicId = Math.max(nextTopicId, topic.id() + 1);
    }

    /** Returns whether a commit should archive deleted topics. */
    public boolean isArchivingDue() {
        return ArchivedTopics.areMany(topics(), deletedCount());
    }

    /** Takes archived topics out of memory. */
    void forget(List<TopicState> archived) {
        for (TopicState topic : archived) {
            topics.remove(topic.name());
            deletedTopics.remove(topic.name());
        }
        if (!archived.isEmpty()) {
            Logger.getLogger(TopicLog.class)
                    .infof("Took the records of %d deleted topics out of memory", archived.size());
            archiveListeners.fire(archived);
        }
    }

    /**
     * The listener runs on the writer thread after deleted topics were archived, and should free what it keeps for
     * them. It must not block.
     */
    public Registration onArchived(Consumer<List<TopicState>> listener) {
        return archiveListeners.add(listener);
    }

    void notifyChange(TopicState topic) {
        topicListeners.fire(topic);
    }

    /**
     * The listener runs on the writer thread after each commit that changed a topic or its lanes. It must not block.
     */
    public Registration onTopicChange(Consumer<TopicState> listener) {
        return topicListeners.add(listener);
    }

    public LogFollowers followers() {
        return followers;
    }

    /** Reads the disk if the name is unknown and the store has archived topics. */
    public @Nullable TopicState topic(String name) {
        TopicState topic = topics.get(name);
        TopicState totals = topic == null ? topics.get(ArchivedTopics.TOTALS) : null;
        return totals == null ? topic : ArchivedTopics.find(database, name, totals);
    }

    public boolean hasRecord(String name) {
        return topics.containsKey(name);
    }

    public Collection<TopicState> topics() {
        return Collections.unmodifiableCollection(topics.values());
    }

    /** Returns the position that the topic's next message gets. */
    public long end(String topic) {
        TopicState state = topic(topic);
        return state == null ? 0 : state.end();
    }

    /** Visits the batches from the one that contains {@code position}, until the visitor returns false. */
    public void read(TopicState topic, long position, Predicate<Batch> visitor) {
        Batch.scan(database, topic, position, visitor);
    }

    /** Returns the batch that has the first stored message at or after the position. */
    public @Nullable Batch firstBatchFrom(TopicState topic, long position) {
        List<Batch> found = new ArrayList<>(1);
        read(topic, position, batch -> batch.chunk().isVacant() || !found.add(batch));
        return found.isEmpty() ? null : found.get(0);
    }

    /**
     * Visits the batches that have positions in the range, as they are stored: with their purged messages. Only the
     * cleaner's thread may call this, and a batch's messages can be read only while it is being visited.
     */
    public void readStored(TopicState topic, PositionRange range, Predicate<Batch> visitor) {
        Batch.scanStored(sweepView, topic, range, visitor);
    }

    /** Returns the log as the topic's lane to the cluster sees it. */
    public LaneLog lane(TopicState topic, String cluster) {
        return new LaneLog(database, topic, cluster);
    }

    /** Returns the random id of this start of the agent. */
    public long runId() {
        return runId;
    }

    /**
     * Returns how often the store was repaired in this run. Data that was read before a repair may be gone after it.
     */
    public long repairCount() {
        return repairCount.get();
    }

    /** Returns a stored value that changes with each repair, after which a position may name a different message. */
    public long repairStamp() {
        return repairStamp;
    }

    ScheduleHeads scheduleHeads() {
        return scheduleHeads;
    }

    public boolean isDeleted(String topic) {
        return deletedTopics.contains(topic);
    }

    public int deletedCount() {
        return deletedTopics.size();
    }

    int nextTopicId() {
        return nextTopicId;
    }

    long nextDelayNumber() {
        return nextDelayNumber;
    }
}
