package dev.sluice.upstream.kafka.mirror;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.upstream.CheckpointOutdatedException;
import dev.sluice.upstream.LoadHistory;
import java.time.Duration;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TopicCheckpointTest {
    @ParameterizedTest
    @CsvSource({"0, 0", "1, 1", "2, 2", "5, 16", "8, 128", "1000, 128"})
    void slowLoadsAreRepeatedAtGrowingIntervalsAlsoAfterARestart(int slowLoads, long hours) {
        TopicCheckpoint checkpoint = new TopicCheckpoint(new byte[0]);
        checkpoint.load.mayHaveMissedDelete = true;
        checkpoint.load.doubtfulLoads = slowLoads;
        checkpoint.load.onEndReached(12_345);

        LoadHistory restarted = new TopicCheckpoint(checkpoint.encode()).load;

        long dueAt = 12_345 + Duration.ofHours(hours).toMillis();
        restarted.throwIfReloadIsDue(dueAt - 1, "slow");
        assertThatThrownBy(() -> restarted.throwIfReloadIsDue(dueAt, "slow"))
                .isInstanceOf(CheckpointOutdatedException.class);
        assertThat(restarted.missedDeleteReason("slow")).endsWith(hours == 0 ? "soon" : "after " + hours + " h");
    }
}
