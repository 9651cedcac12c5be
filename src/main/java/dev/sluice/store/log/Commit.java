package dev.sluice.store.log;

import dev.sluice.config.TopicSettings;
import dev.sluice.store.Store;
import dev.sluice.store.disk.RefusedException;
import dev.sluice.store.disk.StoreFullException;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.Database;
import dev.sluice.store.rocks.Keys;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The changes that will share one write and one sync. It belongs to the writer's thread, and works on copies of the
 * store's state, so that dropping it leaves no trace.
 */
public final class Commit {
    public final Database.WriteBatch writes;
    public final Schedule.Heads heads;
    public long nextDelayNumber;

    private final Store store;
    private final StoreClock.Reading now;
    private final Map<String, TopicState> topics = new HashMap<>();
    private final Map<String, Tail> tails = new HashMap<>();
    private final List<Runnable> afterSync = new ArrayList<>();
    private final List<Runnable> afterAnswers = new ArrayList<>();
    private int newTopics;
    private long unsealedBytes;

    /** Small chunks at the end of a topic, which will be one batch. */
    private static final class Tail {
        final List<Chunk> chunks = new ArrayList<>();
        final long first;
        final long acceptedAt;
        int rawBytes;

        Tail(long first, long acceptedAt) {
            this.first = first;
            this.acceptedAt = acceptedAt;
        }

        boolean takes(Chunk chunk, long time) {
            return chunk.isSmall()
                    && time == acceptedAt
                    && rawBytes < ChunkBuilder.FULL_BYTES
                    && chunk.destinations()
                            .defaults()
                            .equals(chunks.get(0).destinations().defaults());
        }
    }

    public Commit(Store store, Database.WriteBatch writes, long nextDelayNumber) {
        this.store = store;
        this.writes = writes;
        this.nextDelayNumber = nextDelayNumber;
        this.now = store.clock().now();
        this.heads = store.schedule().heads().copy();
    }

    public StoreClock.Reading now() {
        return now;
    }

    /** Refuses a sender's request for which there is no room. Other changes draw on the reserve. */
    public void admit(String topic, long bytes, boolean onlyDeletes) {
        TopicState state = topics.containsKey(topic) ? topics.get(topic) : store.topic(topic);
        if (state == null && nextTopicId() >= Store.MAX_TOPICS) {
            throw new RefusedException("the store already has " + Store.MAX_TOPICS + " topics, which is the limit");
        }
        TopicSettings rule = store.settings().topic(topic);
        if (rule.maxBytes() < Long.MAX_VALUE) {
            checkTopicSize(state == null ? new TopicState(0, topic) : state, rule, bytes);
        }
        store.quota().check(bytes(), bytes, onlyDeletes);
    }

    /** Refuses a mirror's rows unless they leave senders a sixteenth of the room. */
    public void admitRows(long bytes) {
        store.quota().check(bytes(), bytes + store.quota().capacityBytes() / 16, false);
    }

    private void checkTopicSize(TopicState topic, TopicSettings rule, long bytes) {
        if (bytes > rule.maxBytes()) {
            throw new RefusedException(
                    "the request is larger than the whole topic; send less at once or raise sluice.topic."
                            + topic.name() + ".max-size");
        }
        Tail tail = tails.get(topic.name());
        if (topic.bytes() + (tail == null ? 0 : tail.rawBytes) + bytes > rule.maxBytes()) {
            // Delayed messages are not the oldest of anything yet, and are never dropped.
            boolean makesWay = rule.dropOldest() && topic.delayedBytes + bytes <= rule.maxBytes();
            store.cleaner().wanted(topic.name(), makesWay ? 0 : bytes);
            if (!makesWay) {
                throw StoreFullException.ofTopic(topic.name(), rule.maxBytes());
            }
        }
    }

    /** Appends newly accepted messages, and gives the position of the first. */
    public long append(String topic, Chunk chunk) {
        TopicState state = topic(topic);
        chunk.destinations()
                .counts()
                .forEach((cluster, count) -> state.lane(cluster).add(LaneCounter.ACCEPTED, count));
        return enqueue(state, chunk, now.wall());
    }

    long enqueue(TopicState topic, Chunk chunk, long acceptedAt) {
        Tail tail = tails.get(topic.name());
        if (tail != null && !tail.takes(chunk, acceptedAt)) {
            sealTail(topic);
        }
        long first = occupy(topic, chunk);
        if (chunk.isSmall()) {
            tail = tails.computeIfAbsent(topic.name(), unused -> new Tail(first, acceptedAt));
            tail.chunks.add(chunk);
            tail.rawBytes += chunk.rawBytes();
            unsealedBytes += chunk.rawBytes();
        } else {
            put(topic, first, acceptedAt, null, chunk);
        }
        return first;
    }

    void enqueueReplay(TopicState topic, Chunk chunk, long acceptedAt, Batch.Origin origin) {
        sealTail(topic);
        put(topic, occupy(topic, chunk), acceptedAt, origin, chunk);
    }

    private long occupy(TopicState topic, Chunk chunk) {
        long first = topic.end;
        long end = first + chunk.count();
        chunk.destinations()
                .counts()
                .forEach((cluster, count) -> topic.lane(cluster).enqueue(count, first, end));
        topic.end = end;
        topic.stored += chunk.count();
        return first;
    }

    private void sealTail(TopicState topic) {
        Tail tail = tails.remove(topic.name());
        if (tail != null) {
            unsealedBytes -= tail.rawBytes;
            put(topic, tail.first, tail.acceptedAt, null, Chunk.concat(tail.chunks));
        }
    }

    private void put(TopicState topic, long first, long acceptedAt, Batch.@Nullable Origin origin, Chunk chunk) {
        Batch batch = new Batch(store.runId() + topic.id, first, acceptedAt, now.elapsed(), origin, chunk);
        writes.put(ColumnFamily.LOG, Keys.batch(topic.id, batch.end() - 1), batch.encode(topic.name()));
        topic.logBytes += chunk.storedBytes();
        if (origin == null) {
            store.appendListener().appended(this, topic.name(), batch);
        }
    }

    /** Deletes the batch that ends at a position. It is shed if it goes before its retention is over. */
    public void trim(String name, long end, int count, long bytes, boolean shed) {
        TopicState topic = topic(name);
        writes.delete(ColumnFamily.LOG, Keys.batch(topic.id, end - 1));
        topic.stored -= count;
        topic.logBytes = Math.max(0, topic.logBytes - bytes);
        topic.evicted += shed ? count : 0;
    }

    /** Deletes a key, and has the janitor give its space back. */
    public void delete(ColumnFamily family, byte[] key, long valueBytes) {
        writes.delete(family, key);
        store.cleaner().deleted(family, key.length + valueBytes);
    }

    /** This commit's own copy of a topic, which is created if need be. */
    public TopicState topic(String name) {
        return topics.computeIfAbsent(name, unused -> {
            TopicState current = store.topic(name);
            if (current != null) {
                return current.copy();
            }
            TopicState created = new TopicState(nextTopicId(), name);
            newTopics++;
            return created;
        });
    }

    /** Changes every lane of a cluster. */
    void eachLane(String cluster, Consumer<TopicState> change) {
        Map<String, TopicState> all = new HashMap<>();
        store.topics().forEach(topic -> all.put(topic.name(), topic));
        all.putAll(topics);
        all.values().stream()
                .filter(topic -> topic.lanes().containsKey(cluster))
                .forEach(topic -> change.accept(topic(topic.name())));
    }

    private int nextTopicId() {
        return store.nextTopicId() + newTopics;
    }

    /** Runs on the writer's thread once the commit is on disk, before any caller is answered. */
    public void afterSync(Runnable action) {
        afterSync.add(action);
    }

    /** Runs on the writer's thread once the callers are answered, so while they prepare their next requests. */
    public void afterAnswers(Runnable action) {
        afterAnswers.add(action);
    }

    /** Makes the commit record the time even if nothing else changes. */
    public void saveClock() {
        writes.put(ColumnFamily.DEFAULT, Keys.CLOCK, new ClockRecord(now, nextDelayNumber).encode());
    }

    public long bytes() {
        return writes.bytes() + unsealedBytes;
    }

    /** Completes the writes, and gives the topics as they will then be. */
    public Collection<TopicState> seal() {
        for (TopicState topic : topics.values()) {
            sealTail(topic);
            topic.writeTo(writes);
        }
        if (writes.bytes() > 0) {
            saveClock();
        }
        return topics.values();
    }

    public void answered() {
        afterAnswers.forEach(Runnable::run);
    }

    public void synced() {
        afterSync.forEach(Runnable::run);
    }
}
