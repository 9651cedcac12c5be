package dev.sluice.upstream.kafka.mirror;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.runtime.TimeSource;
import dev.sluice.store.log.StoreClock;
import dev.sluice.upstream.CheckpointOutdatedException;
import dev.sluice.upstream.ClusterContext;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;

/** A mirror's offsets in a Kafka topic, and the time at which the mirror was last caught up. */
final class TopicCheckpoint {
    private static final int MAX_RELOAD_DOUBLINGS = 7;

    /** Empty until the topic has been seen. A topic that is deleted and created again has a different id. */
    String topicId = "";

    /** The next offset to read, for each partition whose reading has begun. */
    final Map<Integer, Long> offsets = new TreeMap<>();

    /** For each partition, the leader epoch of the last batch that was read, if the batch had one. */
    final Map<Integer, Integer> epochs = new TreeMap<>();

    /** Set once the mirror has reached the end of the topic. */
    boolean complete;

    /** Set if the initial load took so long that it may have missed a delete, so that it must be repeated. */
    boolean mayHaveMissedDelete;

    /** How many loads in a row, before this one, have taken that long. */
    int slowLoads;

    /** When this load was complete, by the store's clock. */
    long completedAt;

    private long runId;
    private long elapsedMillis;
    private long wallMillis;

    TopicCheckpoint(byte[] encoded, ClusterContext context) {
        if (encoded.length == 0) {
            caughtUp(context.runId(), context.now());
            return;
        }
        ByteReader in = new ByteReader(encoded);
        topicId = in.text();
        in.list(() -> Map.entry(in.count(), in.varint()))
                .forEach(offset -> offsets.put(offset.getKey(), offset.getValue()));
        complete = in.varint() != 0;
        mayHaveMissedDelete = in.varint() != 0;
        runId = in.varint();
        elapsedMillis = in.varint();
        wallMillis = in.varint();
        // A checkpoint may end here.
        if (in.hasMore()) {
            in.list(() -> Map.entry(in.count(), in.count()))
                    .forEach(epoch -> epochs.put(epoch.getKey(), epoch.getValue()));
        }
        if (in.hasMore()) {
            slowLoads = in.count();
            completedAt = in.varint();
        }
    }

    /** Returns the wait before a slow load is repeated: none at first, and then hours, up to days. */
    long reloadDelayMillis() {
        return slowLoads == 0 ? 0 : TimeUnit.HOURS.toMillis(1L << Math.min(slowLoads - 1, MAX_RELOAD_DOUBLINGS));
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
        out.varint(complete ? 1 : 0)
                .varint(mayHaveMissedDelete ? 1 : 0)
                .varint(runId)
                .varint(elapsedMillis)
                .varint(wallMillis);
        out.list(epochs.entrySet(), epoch -> out.varint(epoch.getKey()).varint(epoch.getValue()));
        return out.varint(slowLoads).varint(completedAt).toArray();
    }
}
