package dev.sluice.upstream.kafka.mirror;

import dev.sluice.upstream.kafka.metadata.Lookups;
import dev.sluice.upstream.kafka.network.BlockingClient;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.config.TopicConfig;

/**
 * How a topic loses records.
 *
 * @param isOnlyCompacted whether the topic keeps the latest record of each key for ever
 * @param tombstoneMillis for how long a tombstone is sure to stay
 */
record CleanupPolicy(boolean isOnlyCompacted, long tombstoneMillis) {
    /** What is assumed of a topic whose settings the agent may not read. */
    static final CleanupPolicy UNKNOWN = new CleanupPolicy(false, TimeUnit.DAYS.toMillis(1));

    /**
     * The log cleaner removes a tombstone in a later pass than the key's values, and by default waits this long between
     * passes.
     */
    private static final long CLEANER_BACKOFF_MILLIS = 15_000;

    static CleanupPolicy of(BlockingClient client, String topic) throws InterruptedException {
        Map<String, String> settings = Lookups.settings(
                client,
                null,
                new ConfigResource(ConfigResource.Type.TOPIC, topic),
                TopicConfig.CLEANUP_POLICY_CONFIG,
                TopicConfig.DELETE_RETENTION_MS_CONFIG);
        String policy = settings.get(TopicConfig.CLEANUP_POLICY_CONFIG);
        String millis = settings.get(TopicConfig.DELETE_RETENTION_MS_CONFIG);
        if (policy != null && !policy.contains(TopicConfig.CLEANUP_POLICY_COMPACT)) {
            return new CleanupPolicy(false, Long.MAX_VALUE);
        }
        return new CleanupPolicy(
                TopicConfig.CLEANUP_POLICY_COMPACT.equals(policy),
                millis == null ? UNKNOWN.tombstoneMillis : Long.parseLong(millis));
    }

    /** Returns how far a reader may be behind without missing a tombstone. */
    long maxLagMillis(boolean hasReadWithoutBreak) {
        return Math.max(tombstoneMillis, hasReadWithoutBreak ? CLEANER_BACKOFF_MILLIS : 0);
    }
}
