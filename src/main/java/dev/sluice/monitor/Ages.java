package dev.sluice.monitor;

import dev.sluice.store.Clocks;
import dev.sluice.store.LaneState;
import dev.sluice.store.Store;
import dev.sluice.store.TimeSource;
import dev.sluice.store.TopicState;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** How long each lane's oldest message has waited. The disk is read only when a lane has moved. Thread-safe. */
final class Ages {
    private static final Logger LOG = Logger.getLogger(Ages.class);

    /** Past so many batches for other clusters, the last one's age will do. */
    private static final int MAX_BATCHES = 16;

    private record LaneName(String cluster, String topic) {}

    private record Head(long cursor, long appendedAt, long acceptedAt) {}

    private final Store store;
    private final long startedAt;
    private final Map<LaneName, Head> heads = new ConcurrentHashMap<>();

    Ages(Store store) {
        this.store = store;
        this.startedAt = store.clocks().now().elapsed();
    }

    /** Null if nothing is pending, or it cannot be read. */
    @Nullable
    Long oldestMillis(String cluster, TopicState topic, LaneState lane) {
        LaneName name = new LaneName(cluster, topic.name());
        if (lane.pending() == 0) {
            heads.remove(name);
            return null;
        }
        Head known = heads.get(name);
        if (known == null || known.cursor != lane.cursor()) {
            read(name, topic, lane.cursor());
            known = heads.get(name);
        }
        return known == null ? null : (Long) age(known, store.clocks().now());
    }

    /** The store's clock stands still between starts, so only the wall clock can tell the time spent off. */
    private long age(Head head, Clocks.Now now) {
        boolean byWall = head.appendedAt <= startedAt && head.acceptedAt >= TimeSource.EARLIEST_PLAUSIBLE;
        return Math.max(now.elapsed() - head.appendedAt, byWall ? now.wall() - head.acceptedAt : 0);
    }

    private void read(LaneName name, TopicState topic, long cursor) {
        int[] seen = {0};
        try {
            store.read(topic, cursor, batch -> {
                heads.put(name, new Head(cursor, batch.appendedAt(), batch.acceptedAt()));
                return batch.chunk().destinations().countFor(name.cluster) == 0 && ++seen[0] < MAX_BATCHES;
            });
        } catch (RuntimeException e) {
            // Status is needed most when the store is damaged, and the store reports that itself.
            LOG.debugf(e, "The oldest message of topic %s cannot be read", topic.name());
        }
    }
}
