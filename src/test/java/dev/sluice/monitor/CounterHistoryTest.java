package dev.sluice.monitor;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.message.internal.Json;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class CounterHistoryTest {
    private static CounterSnapshot at(long seconds, long accepted, long delivered) {
        return new CounterSnapshot(
                seconds * 1000,
                Map.of(),
                Map.of("cloud", new BacklogCounts(accepted - delivered, accepted, delivered)));
    }

    private static Json pace(CounterSnapshot before, CounterSnapshot now) {
        return new Rates(before.cluster("cloud"), now.cluster("cloud"), now.elapsedMillis() - before.elapsedMillis())
                .addTo(new Json());
    }

    @Test
    void aBacklogDrainsAtWhatGoesOutLessWhatComesIn() {
        Json pace = pace(at(0, 10_000, 0), at(20, 11_000, 3_000));
        assertThat(pace.decimal("acceptedPerSecond")).isEqualTo(50);
        assertThat(pace.decimal("deliveredPerSecond")).isEqualTo(150);
        assertThat(pace.number("drainMillis")).isEqualTo(80_000);
    }

    @Test
    void aBacklogThatGrowsStandsOrIsGoneHasNoTimeToDrain() {
        assertThat(List.of(at(20, 300, 50), at(20, 100, 0), at(20, 100, 100)))
                .noneMatch(now -> pace(at(0, 100, 0), now).has("drainMillis"));
    }

    @Test
    void theStoreFillsAtThePaceOfTheLastTenMinutes() {
        CounterHistory history = new CounterHistory(at(0, 0, 0), 0);
        for (int seconds = 10; seconds <= 1_200; seconds += 10) {
            long sent = Math.max(0, seconds - 600);
            history.add(at(seconds, sent, 0), sent * 100);
        }
        assertThat(history.fullInMillis(at(1_200, 600, 0), 60_000, 360_000)).isEqualTo(3_600_000);
    }

    @Test
    void aStoreThatGrowsWhileItsMessagesAreDeliveredIsNotFilling() {
        CounterHistory history = new CounterHistory(at(0, 0, 0), 0);
        assertThat(history.fullInMillis(at(60, 6_000, 5_990), 1_000_000, 9_000_000))
                .isNull();
    }

    @Test
    void oneClusterThatIsDownFillsTheStoreHoweverBusyAnotherIs() {
        CounterSnapshot now = new CounterSnapshot(
                60_000,
                Map.of(),
                Map.of("cloud", new BacklogCounts(0, 9_000, 9_000), "hq", new BacklogCounts(60, 60, 0)));
        assertThat(new CounterHistory(at(0, 0, 0), 0).fullInMillis(now, 1_000, 2_000))
                .isEqualTo(120_000);
    }

    @Test
    void theForecastEndsOnceTheBacklogDrains() {
        CounterHistory history = new CounterHistory(at(0, 0, 0), 0);
        history.add(at(100, 1_000, 0), 1_000);
        history.add(at(110, 1_100, 0), 1_100);
        assertThat(history.fullInMillis(at(115, 1_150, 400), 1_150, 9_000)).isNull();
    }

    @Test
    void anHourIsKeptAndRatesLookBackOneToTwoSamples() {
        CounterHistory history = new CounterHistory(at(0, 0, 0), 0);
        IntStream.rangeClosed(1, 1_000).forEach(i -> history.add(at(10L * i, i, 0), 0));
        List<Json> samples = history.describe(at(10_004, 1_001, 0), 0);
        assertThat(samples).hasSize(362);
        assertThat(samples.get(0).number("ageMillis")).isEqualTo(3_604_000);
        assertThat(samples.get(361).object("clusters").object("cloud").number("pending"))
                .isEqualTo(1_001);
        assertThat(history.baseline().elapsedMillis()).isEqualTo(9_990_000);
    }
}
