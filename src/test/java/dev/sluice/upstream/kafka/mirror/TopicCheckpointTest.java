package dev.sluice.upstream.kafka.mirror;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TopicCheckpointTest {
    @ParameterizedTest
    @CsvSource({"0, 0", "1, 1", "2, 2", "5, 16", "8, 128", "1000, 128"})
    void slowLoadsAreRepeatedAtGrowingIntervalsAlsoAfterARestart(int slowLoads, long hours) {
        TopicCheckpoint checkpoint = new TopicCheckpoint(new byte[7], null);
        checkpoint.slowLoads = slowLoads;
        checkpoint.completedAt = 12_345;

        TopicCheckpoint restarted = new TopicCheckpoint(checkpoint.encode(), null);

        assertThat(restarted.reloadDelayMillis())
                .isEqualTo(Duration.ofHours(hours).toMillis());
        assertThat(restarted.completedAt).isEqualTo(12_345);
    }
}
