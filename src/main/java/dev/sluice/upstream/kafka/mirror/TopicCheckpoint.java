package dev.sluice.upstream.kafka.mirror;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.runtime.TimeSource;
import dev.sluice.store.log.StoreClock;
import dev.sluice.upstream.CheckpointOutdatedException;
import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.LoadHistory;
import java.util.Map;
import java.util.TreeMap;

/** A mirror's offsets in a Kafka topic, and the time at which the mirror was last caught up. */
final class TopicCheckpoint {

    /** Empty until the topic has been seen. A topic that is deleted and created again has a different id. */
    String topicId = "";

    /** The next offset to read, for each partition whose reading has begun. */
    final Map<Integer, Long> offsets = new TreeMap<>();

    /** For each partition, the leader epoch of the last batch that was read, if the batch had one. */
    final Map<Integer, Integer> epochs = new TreeMap<>();

    final LoadHistory load = new LoadHistory();

    private long runId;
    private long elapsedMillis;
    private long wallMillis;

    /** @param encoded empty for a mirror that has read nothing */
    TopicCheckpoint(byte[] encoded) {
        if (encoded.length == 0) {
            return;
        }
        ByteReader in = new ByteReader(encoded);
        topicId = in.text();
        in.list(() -> Map.entry(in.count(), in.varint()))
                .forEach(offset -> offsets.put(offset.getKey(), offset.getValue()));
        load.complete = in.varint() != 0;
        load.mayHaveMissedDelete = in.varint() != 0;
        runId = in.varint();
        elapsedMillis = in.varint();
        wallMillis = in.varint();
        // A checkpoint may end here.
        if (in.hasMore()) {
            in.list(() -> Map.entry(in.count(), in.count()))
                    .forEach(epoch -> epochs.put(epoch.getKey(), epoch.getValue()));
        }
        if (in.hasMore()) {
            load.doubtfulLoads = in.count();
            load.completedAt = in.varint();
        }
    }

    boolean isSamePositionAs(TopicCheckpoint other) {
        return topicId.equals(other.topicId)
                && offsets.equals(other.offsets)
                && epochs.equals(other.epochs)
                && load.agreesWith(other.load);
    }

    long offset(int partition) {
        return offsets.getOrDefault(partition, 0L);
    }

    /** Returns the failure for an offset that retention has passed, or that the broker's log no longer reaches. */
    static CheckpointOutdatedException outOfRange() {
        return new CheckpointOutdatedException("the topic no longer has the records that it stopped at");
    }

    /** Records that every unread record was written after {@code time}. */
    void caughtUp(long currentRunId, StoreClock.Reading time) {
        runId = currentRunId;
        elapsedMillis = time.elapsed();
        wallMillis = time.wall();
    }

    /**
     * Returns an upper bound on the age of any unread record. Across a restart only the wall clock can measure that,
     * and the newest record's timestamp guards against a wall clock that stood still.
     */
    long millisBehind(ClusterContext context, long newestTimestamp) {
        StoreClock.Reading now = context.now();
        if (runId == context.runId()) {
            return now.elapsed() - elapsedMillis;
        }
        return wallMillis < TimeSource.EARLIEST_PLAUSIBLE || now.wall() < wallMillis
                ? Long.MAX_VALUE
                : Math.max(now.wall(), newestTimestamp) - wallMillis;
    }

    byte[] encode() {
        ByteWriter out = new ByteWriter().text(topicId);
        out.list(offsets.entrySet(), offset -> out.varint(offset.getKey()).varint(offset.getValue()));
        out.varint(load.complete ? 1 : 0)
                .varint(load.mayHaveMissedDelete ? 1 : 0)
                .varint(runId)
                .varint(elapsedMillis)
                .varint(wallMillis);
        out.list(epochs.entrySet(), epoch -> out.varint(epoch.getKey()).varint(epoch.getValue()));
        return out.varint(load.doubtfulLoads).varint(load.completedAt).toArray();
    }
}
