package dev.sluice.upstream.kafka.produce;

import static dev.sluice.upstream.kafka.client.TopicConfigs.number;
import static dev.sluice.upstream.kafka.client.TopicConfigs.text;

import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.common.config.TopicConfig;

/**
 * The parts of a topic's configuration that decide which records it accepts and keeps.
 *
 * @param known false if the agent may not read the topic's configuration, so that Kafka's defaults are assumed
 * @param maxAgeMillis the greatest age of a timestamp that is neither refused nor deleted soon
 */
record TopicRules(boolean known, boolean compacted, long maxAgeMillis, long maxAheadMillis, int maxBatchBytes) {
    /** Allows for clock skew and for time in transit. */
    private static final long CLOCK_MARGIN_MILLIS = TimeUnit.MINUTES.toMillis(5);

    private static final long DEFAULT_RETENTION_MILLIS = TimeUnit.DAYS.toMillis(7);
    private static final long DEFAULT_AHEAD_MILLIS = TimeUnit.HOURS.toMillis(1);
    private static final int DEFAULT_BATCH_BYTES = 1 << 20;

    static final TopicRules ASSUMED = new TopicRules(
            false, false, DEFAULT_RETENTION_MILLIS / 2, withMargin(DEFAULT_AHEAD_MILLIS), DEFAULT_BATCH_BYTES);

    static TopicRules of(Config config) {
        String cleanup = text(config, TopicConfig.CLEANUP_POLICY_CONFIG, "delete");
        long maxAge = Long.MAX_VALUE;
        long maxAhead = Long.MAX_VALUE;
        if (text(config, TopicConfig.MESSAGE_TIMESTAMP_TYPE_CONFIG, "CreateTime")
                .equals("CreateTime")) {
            long retention = number(config, TopicConfig.RETENTION_MS_CONFIG, DEFAULT_RETENTION_MILLIS);
            // Consumers get at least half of the retention to read a record.
            maxAge = Math.min(
                    cleanup.contains("delete") && retention >= 0 ? retention / 2 : Long.MAX_VALUE,
                    withMargin(number(config, TopicConfig.MESSAGE_TIMESTAMP_BEFORE_MAX_MS_CONFIG, Long.MAX_VALUE)));
            maxAhead = withMargin(number(config, TopicConfig.MESSAGE_TIMESTAMP_AFTER_MAX_MS_CONFIG, Long.MAX_VALUE));
        }
        int maxBatch = (int) number(config, TopicConfig.MAX_MESSAGE_BYTES_CONFIG, DEFAULT_BATCH_BYTES);
        return new TopicRules(true, cleanup.contains("compact"), maxAge, maxAhead, maxBatch);
    }

    boolean keeps(long timestamp, long now) {
        return now - timestamp <= maxAgeMillis && timestamp - now <= maxAheadMillis;
    }

    /** Returns whether a record could be deleted for its age if the agent's clock were far behind. */
    boolean limitsAge() {
        return maxAgeMillis < Long.MAX_VALUE / 2;
    }

    private static long withMargin(long millis) {
        return millis - Math.min(millis / 2, CLOCK_MARGIN_MILLIS);
    }
}
