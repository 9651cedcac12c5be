package dev.sluice.upstream.kafka.metadata;

import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.config.TopicConfig;

/**
 * The parts of a topic's configuration that decide which records it accepts and keeps.
 *
 * @param known false if the agent may not read the topic's configuration, so that its rules are assumed
 * @param logAppendTime whether the broker replaces each timestamp with its own time
 * @param maxAgeMillis the greatest age of a timestamp that is neither refused nor deleted soon
 */
public record TopicRules(
        boolean known,
        boolean compacted,
        boolean logAppendTime,
        long maxAgeMillis,
        long maxAheadMillis,
        int maxBatchBytes,
        int minInSyncReplicas) {

    /** Before Kafka 3.6, this one setting limited timestamps in both directions. */
    private static final String MAX_DIFFERENCE = "message.timestamp.difference.max.ms";

    static final List<String> CONFIG_KEYS = List.of(
            TopicConfig.CLEANUP_POLICY_CONFIG,
            TopicConfig.MESSAGE_TIMESTAMP_TYPE_CONFIG,
            TopicConfig.RETENTION_MS_CONFIG,
            TopicConfig.MESSAGE_TIMESTAMP_BEFORE_MAX_MS_CONFIG,
            TopicConfig.MESSAGE_TIMESTAMP_AFTER_MAX_MS_CONFIG,
            MAX_DIFFERENCE,
            TopicConfig.MAX_MESSAGE_BYTES_CONFIG,
            TopicConfig.MIN_IN_SYNC_REPLICAS_CONFIG);

    /** Allows for clock skew and for time in transit. */
    private static final long CLOCK_MARGIN_MILLIS = TimeUnit.MINUTES.toMillis(5);

    /** Short, because a replaced timestamp survives in a header, while a record that the retention deletes is lost. */
    private static final long ASSUMED_RETENTION_MILLIS = TimeUnit.HOURS.toMillis(1);

    private static final long DEFAULT_RETENTION_MILLIS = TimeUnit.DAYS.toMillis(7);
    private static final long DEFAULT_AHEAD_MILLIS = TimeUnit.HOURS.toMillis(1);
    private static final int DEFAULT_BATCH_BYTES = 1 << 20;

    public static final TopicRules ASSUMED = new TopicRules(
            false,
            false,
            false,
            ASSUMED_RETENTION_MILLIS / 2,
            withMargin(DEFAULT_AHEAD_MILLIS),
            DEFAULT_BATCH_BYTES,
            1);

    static TopicRules of(Map<String, String> config) {
        String cleanup = config.getOrDefault(TopicConfig.CLEANUP_POLICY_CONFIG, "delete");
        boolean logAppendTime = "LogAppendTime".equals(config.get(TopicConfig.MESSAGE_TIMESTAMP_TYPE_CONFIG));
        long maxAge = Long.MAX_VALUE;
        long maxAhead = Long.MAX_VALUE;
        if (!logAppendTime) {
            long retention = number(config, TopicConfig.RETENTION_MS_CONFIG, DEFAULT_RETENTION_MILLIS);
            long difference = number(config, MAX_DIFFERENCE, Long.MAX_VALUE);
            // Consumers get at least half of the retention to read a record.
            maxAge = Math.min(
                    cleanup.contains("delete") && retention >= 0 ? retention / 2 : Long.MAX_VALUE,
                    withMargin(Math.min(
                            difference,
                            number(config, TopicConfig.MESSAGE_TIMESTAMP_BEFORE_MAX_MS_CONFIG, Long.MAX_VALUE))));
            maxAhead = withMargin(Math.min(
                    difference, number(config, TopicConfig.MESSAGE_TIMESTAMP_AFTER_MAX_MS_CONFIG, Long.MAX_VALUE)));
        }
        long maxBatch =
                Math.min(Integer.MAX_VALUE, number(config, TopicConfig.MAX_MESSAGE_BYTES_CONFIG, DEFAULT_BATCH_BYTES));
        int minInSync = (int) number(config, TopicConfig.MIN_IN_SYNC_REPLICAS_CONFIG, 1);
        return new TopicRules(
                true, cleanup.contains("compact"), logAppendTime, maxAge, maxAhead, (int) maxBatch, minInSync);
    }

    public boolean keeps(long timestamp, long now) {
        return now - timestamp <= maxAgeMillis && timestamp - now <= maxAheadMillis;
    }

    /** Returns whether a record could be deleted for its age if the agent's clock were far behind. */
    public boolean limitsAge() {
        return maxAgeMillis < Long.MAX_VALUE / 2;
    }

    private static long withMargin(long millis) {
        return millis - Math.min(millis / 2, CLOCK_MARGIN_MILLIS);
    }

    /** Other implementations of the protocol may answer with words, such as "disabled". */
    private static long number(Map<String, String> config, String name, long fallback) {
        try {
            return Long.parseLong(config.getOrDefault(name, ""));
        } catch (NumberFormatException e) {
            return fallback;
        }
    }
}
