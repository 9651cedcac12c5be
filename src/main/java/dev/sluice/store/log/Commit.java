package dev.sluice.store.log;

import dev.sluice.runtime.Listeners;
import dev.sluice.store.log.StoreClock.ClockRecord;
import dev.sluice.store.log.range.PositionRange;
import dev.sluice.store.log.range.PositionSet;
import dev.sluice.store.log.range.Removal;
import dev.sluice.store.rocks.WriteBatch;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A group commit: the changes of several jobs, which share one write and one sync. It is confined to the writer thread.
 * It works on copies of the store's state, so that a failed job, or the whole commit, can be discarded.
 */
public final class Commit {
    private final TopicLog log;
    private final WriteBatch writes;
    private final StoreClock.Reading now;
    private final BiConsumer<Commit, Removal> onRemoval;
    private final Map<String, PendingTopic> topics = new HashMap<>();
    private final List<Runnable> afterSync = new ArrayList<>();
    private final ArchiveUpdate archive;
    private ScheduleHeads scheduleHeads;
    private long nextDelayNumber;
    private int nextTopicId;

    /** The size of the small chunks that are not yet in {@link #writes}. */
    private long unwrittenBytes;

    private SavePoint savePoint;

    /** The commit as it was before the current job. */
    private final class SavePoint {
        final ScheduleHeads scheduleHeads = Commit.this.scheduleHeads;
        final long nextDelayNumber = Commit.this.nextDelayNumber;
        final int nextTopicId = Commit.this.nextTopicId;
        final long unwrittenBytes = Commit.this.unwrittenBytes;
        final int callbacks = afterSync.size();

        /** The topics that the job has changed, each with its earlier version in this commit, if it had one. */
        final Map<String, @Nullable PendingTopic> replaced = new HashMap<>();

        final Set<String> appendedTo = new HashSet<>();
    }

    public Commit(TopicLog log, WriteBatch writes, StoreClock.Reading now, BiConsumer<Commit, Removal> onRemoval) {
        this.log = log;
        this.onRemoval = onRemoval;
        this.writes = writes;
        this.now = now;
        this.archive = new ArchiveUpdate(log);
        this.scheduleHeads = log.scheduleHeads();
        this.nextDelayNumber = log.nextDelayNumber();
        this.nextTopicId = log.nextTopicId();
        this.savePoint = new SavePoint();
    }

    /** Returns the time of the commit, which is the same for all its jobs. */
    public StoreClock.Reading now() {
        return now;
    }

    /** Returns the commit's writes, for the store's own packages. */
    public WriteBatch writes() {
        return writes;
    }

    public long bytes() {
        return writes.bytes() + unwrittenBytes;
    }

    /** Returns the size that the topic will have after this commit. */
    public long topicBytes(String name) {
        PendingTopic pending = topics.get(name);
        if (pending != null) {
            return pending.state.bytes() + pending.unwrittenBytes();
        }
        TopicState synced = log.topic(name);
        return synced == null ? 0 : synced.bytes();
    }

    /** Returns the topic with this commit's changes so far, without creating it. */
    public @Nullable TopicState findTopic(String name) {
        PendingTopic pending = topics.get(name);
        return pending != null ? pending.state : log.topic(name);
    }

    /** Returns the number of topics that the store will have after this commit. */
    public int topicCount() {
        long revived = topics.values().stream()
                .filter(topic -> !topic.state.deleted && log.isDeleted(topic.state.name()))
                .count();
        return recordCount() - log.deletedCount() + (int) revived;
    }

    /** Returns whether the topic is among those that {@link #recordCount} counts. */
    public boolean hasRecord(String name) {
        return topics.containsKey(name) || log.hasRecord(name);
    }

    /** Like {@link #topicCount}, but includes the deleted topics that are not archived. */
    public int recordCount() {
        return log.topics().size()
                + (int) topics.keySet().stream()
                        .filter(name -> !log.hasRecord(name))
                        .count();
    }

    /** Appends newly accepted messages, and returns the position of the first. */
    public long append(String topic, Chunk chunk) {
        countAccepted(topic, chunk);
        return appendAccepted(topic, chunk, now.wall(), null);
    }

    /**
     * Like {@link #append}, for messages that only their clusters get. Tables and readers skip them.
     */
    public long appendCopy(String topic, Chunk chunk, Batch.Origin original) {
        countAccepted(topic, chunk);
        return appendAccepted(topic, chunk, now.wall(), original);
    }

    /**
     * Like {@link #append}, for messages that another store has accepted earlier.
     *
     * @param lostPosition the position that the first one had before a repair lost it, or else the largest number
     */
    public long appendImported(String topic, Chunk chunk, long lostPosition, long follows) {
        countAccepted(topic, chunk);
        Batch.Import imported = new Batch.Import(Math.max(0, topic(topic).end - lostPosition), follows);
        return appendToLog(topic, chunk, now.wall(), null, imported);
    }

    private void countAccepted(String topic, Chunk chunk) {
        TopicState state = topic(topic);
        chunk.destinations()
                .counts()
                .forEach((cluster, count) -> state.lane(cluster).add(LaneCounter.ACCEPTED, count));
    }

    /** Appends messages that are already counted as accepted: released delayed messages, or a replayed dead letter. */
    long appendAccepted(String name, Chunk chunk, long acceptedAt, Batch.@Nullable Origin replayOf) {
        return appendToLog(name, chunk, acceptedAt, replayOf, null);
    }

    private long appendToLog(
            String name,
            Chunk chunk,
            long acceptedAt,
            Batch.@Nullable Origin replayOf,
            Batch.@Nullable Import imported) {
        PendingTopic topic = pending(name);
        savePoint.appendedTo.add(name);
        unwrittenBytes -= topic.unwrittenBytes();
        long first = topic.append(chunk, acceptedAt, replayOf, imported);
        unwrittenBytes += topic.unwrittenBytes();
        return first;
    }

    /** Keeps the chunks that are appended from now on out of the batches of earlier ones. */
    public void endBatches() {
        for (String name : List.copyOf(topics.keySet())) {
            PendingTopic topic = pending(name);
            unwrittenBytes -= topic.unwrittenBytes();
            topic.writeOpenBatch();
        }
    }

    /** Changes the size of a topic's messages in open transactions, and creates the topic if it is new. */
    public void addTransactionBytes(String name, long bytes) {
        if (bytes > 0 || findTopic(name) != null) {
            TopicState topic = topic(name);
            topic.transactionBytes = Math.max(0, topic.transactionBytes + bytes);
            topic.deleted &= bytes <= 0;
        }
    }

    void reportRemoval(String name, List<PositionRange> ascending, PositionSet holes, long messages) {
        if (!ascending.isEmpty()) {
            onRemoval.accept(this, new Removal(name, PositionSet.ofAscending(ascending), holes, messages));
        }
    }

    /** Records the time, even if the commit changes nothing else. */
    public void saveClock() {
        new ClockRecord(now.wall(), now.elapsed(), now.downtime(), nextDelayNumber).writeTo(writes);
    }

    /** Runs the action on the writer thread after the sync, before any job is answered. It must not block. */
    public void afterSync(Runnable action) {
        afterSync.add(action);
    }

    /** Returns the current job's own copy of a topic, and creates the topic if it is new. */
    TopicState topic(String name) {
        return pending(name).state;
    }

    /** Like {@link #topic}, for a job that reads the topic's whole log through {@link #writes}. */
    TopicState topicWithWrittenLog(String name) {
        PendingTopic topic = pending(name);
        unwrittenBytes -= topic.unwrittenBytes();
        topic.writeOpenBatch();
        return topic.state;
    }

    /** Returns the run id of the batches that this run appends to the topic. */
    long runIdOf(TopicState topic) {
        return log.runId() + topic.id;
    }

    private PendingTopic pending(String name) {
        PendingTopic earlier = topics.get(name);
        if (earlier != null && savePoint.replaced.containsKey(name)) {
            return earlier;
        }
        savePoint.replaced.put(name, earlier);
        PendingTopic copy = earlier != null
                ? earlier.copy()
                : new PendingTopic(copyOrCreate(name), writes, log.runId(), now.elapsed());
        topics.put(name, copy);
        return copy;
    }

    private TopicState copyOrCreate(String name) {
        TopicState synced = log.topic(name);
        return synced == null ? new TopicState(nextTopicId++, name) : synced.copy();
    }

    /** Returns all topics with this commit's changes so far. They must not be changed. */
    Collection<TopicState> allTopics() {
        Map<String, TopicState> all = new HashMap<>();
        log.topics().forEach(topic -> all.put(topic.name(), topic));
        topics.forEach((name, pending) -> all.put(name, pending.state));
        return all.values();
    }

    /** Applies a change to every topic that has a lane to the cluster. */
    void forEachTopicWithLane(String cluster, Consumer<TopicState> change) {
        allTopics().stream()
                .filter(topic -> topic.lanes().containsKey(cluster))
                .forEach(topic -> change.accept(topic(topic.name())));
    }

    /** Returns the current job's own copy of the schedule's heads. */
    ScheduleHeads scheduleHeads() {
        if (scheduleHeads == savePoint.scheduleHeads) {
            scheduleHeads = scheduleHeads.copy();
        }
        return scheduleHeads;
    }

    /** Reserves consecutive numbers for delayed messages, and returns the first. */
    long takeDelayNumbers(int count) {
        nextDelayNumber += count;
        return nextDelayNumber - count;
    }

    /** Has the commit archive the deleted topics that none of its jobs changes. */
    public void archiveDeletedTopics() {
        archive.includeDeletedTopics();
    }

    long repairCount() {
        return log.repairCount();
    }

    // The rest is for the writer, in the order in which it is called.

    /** Keeps the current job's changes, and returns the topics that the job appended to. */
    public Set<String> finishJob() {
        Set<String> appendedTo = savePoint.appendedTo;
        savePoint = new SavePoint();
        writes.setSavePoint();
        return appendedTo;
    }

    /** Undoes all changes of the current job. */
    public void rollBackJob() {
        writes.rollBackToSavePoint();
        savePoint.replaced.forEach((name, earlier) -> topics.compute(name, (unused, changed) -> earlier));
        scheduleHeads = savePoint.scheduleHeads;
        nextDelayNumber = savePoint.nextDelayNumber;
        nextTopicId = savePoint.nextTopicId;
        unwrittenBytes = savePoint.unwrittenBytes;
        afterSync.subList(savePoint.callbacks, afterSync.size()).clear();
        savePoint = new SavePoint();
    }

    /** Completes the writes, after the last job. */
    public void seal() {
        TopicState totals = archive.write(writes, topics, nextTopicId);
        if (totals != null) {
            topics.put(totals.name(), new PendingTopic(totals, writes, log.runId(), now.elapsed()));
        }
        topics.values().forEach(PendingTopic::seal);
        unwrittenBytes = 0;
        if (writes.bytes() > 0) {
            saveClock();
        }
    }

    /**
     * Makes the synced changes visible, and runs the callbacks and listeners.
     *
     * @return for each topic whose followers are too far behind, a future that its senders' answers must wait for
     */
    public Map<String, CompletableFuture<?>> publish() {
        // Streams would be a measurable part of a commit with one small request.
        List<TopicState> states = new ArrayList<>(topics.size());
        for (PendingTopic topic : topics.values()) {
            states.add(topic.state);
        }
        log.publish(states, scheduleHeads, nextDelayNumber);
        archive.publish();
        afterSync.forEach(Listeners::runIsolated);
        Map<String, CompletableFuture<?>> delays = new HashMap<>();
        topics.forEach((name, topic) -> {
            log.notifyChange(topic.state);
            if (topic.appendedMessages() > 0) {
                List<CompletableFuture<?>> behind =
                        log.followers().notifyAppend(name, topic.appendedMessages(), topic.appendedRawBytes());
                if (!behind.isEmpty()) {
                    delays.put(name, CompletableFuture.allOf(behind.toArray(CompletableFuture<?>[]::new)));
                }
            }
        });
        return delays;
    }
}
