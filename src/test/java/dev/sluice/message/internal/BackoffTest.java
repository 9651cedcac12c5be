package dev.sluice.message.internal;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Random;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class BackoffTest {
    @Test
    void delaysDoubleUpToTheCapAndStartAgainAfterAReset() {
        Backoff backoff = new Backoff(100, 500);

        assertThat(Stream.generate(backoff::nextDelayMillis).limit(5)).containsExactly(100L, 200L, 400L, 500L, 500L);
        backoff.reset();
        assertThat(backoff.nextDelayMillis()).isEqualTo(100);
    }

    @Test
    void jitterShortensADelayByUpToHalf() {
        Backoff backoff = new Backoff(100, 100);
        Random random = new Random(1);

        LongSummaryStatistics delays = LongStream.generate(() -> backoff.nextDelayMillis(random))
                .limit(1_000)
                .summaryStatistics();

        assertThat(List.of(delays.getMin(), delays.getMax())).containsExactly(50L, 100L);
    }
}
