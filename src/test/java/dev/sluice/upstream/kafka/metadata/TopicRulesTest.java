package dev.sluice.upstream.kafka.metadata;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.runtime.TimeSource;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;

class TopicRulesTest {
    private static final long NOW = TimeSource.EARLIEST_PLAUSIBLE;

    @Test
    void withoutATopicsConfigurationNoTimestampIsKeptThatAShortRetentionWouldDelete() {
        assertThat(TopicRules.ASSUMED.keeps(ago(Duration.ofMinutes(29)), NOW)).isTrue();
        assertThat(TopicRules.ASSUMED.keeps(ago(Duration.ofMinutes(31)), NOW)).isFalse();
    }

    @Test
    void aKnownRetentionKeepsTimestampsForHalfOfIt() {
        TopicRules rules = TopicRules.of(
                Map.of("retention.ms", Long.toString(Duration.ofDays(8).toMillis())));

        assertThat(rules.keeps(ago(Duration.ofDays(3)), NOW)).isTrue();
        assertThat(rules.keeps(ago(Duration.ofDays(5)), NOW)).isFalse();
    }

    private static long ago(Duration age) {
        return NOW - age.toMillis();
    }
}
