package dev.sluice.monitor;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.message.Json;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class TrendTest {
    private static Snapshot at(long seconds, long accepted, long delivered) {
        return new Snapshot(
                seconds * 1000, Map.of(), Map.of("cloud", new Tally(accepted - delivered, accepted, delivered)));
    }

    private static Json pace(Snapshot before, Snapshot now) {
        return new Pace(before.cluster("cloud"), now.cluster("cloud"), now.at() - before.at()).addTo(new Json());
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
        Trend trend = new Trend(at(0, 0, 0), 0);
        for (int seconds = 10; seconds <= 1_200; seconds += 10) {
            long sent = Math.max(0, seconds - 600);
            trend.add(at(seconds, sent, 0), sent * 100);
        }
        assertThat(trend.fullInMillis(at(1_200, 600, 0), 60_000, 360_000)).isEqualTo(3_600_000);
    }

    @Test
    void aStoreThatGrowsWhileItsMessagesAreDeliveredIsNotFilling() {
        Trend trend = new Trend(at(0, 0, 0), 0);
        assertThat(trend.fullInMillis(at(60, 6_000, 5_990), 1_000_000, 9_000_000))
                .isNull();
    }

    @Test
    void oneClusterThatIsDownFillsTheStoreHoweverBusyAnotherIs() {
        Snapshot now =
                new Snapshot(60_000, Map.of(), Map.of("cloud", new Tally(0, 9_000, 9_000), "hq", new Tally(60, 60, 0)));
        assertThat(new Trend(at(0, 0, 0), 0).fullInMillis(now, 1_000, 2_000)).isEqualTo(120_000);
    }

    @Test
    void theForecastEndsOnceTheBacklogDrains() {
        Trend trend = new Trend(at(0, 0, 0), 0);
        trend.add(at(100, 1_000, 0), 1_000);
        trend.add(at(110, 1_100, 0), 1_100);
        assertThat(trend.fullInMillis(at(115, 1_150, 400), 1_150, 9_000)).isNull();
    }

    @Test
    void anHourIsKeptAndRatesLookBackOneToTwoSamples() {
        Trend trend = new Trend(at(0, 0, 0), 0);
        IntStream.rangeClosed(1, 1_000).forEach(i -> trend.add(at(10L * i, i, 0), 0));
        List<Json> samples = trend.describe(at(10_004, 1_001, 0), 0);
        assertThat(samples).hasSize(362);
        assertThat(samples.get(0).number("ageMillis")).isEqualTo(3_604_000);
        assertThat(samples.get(361).object("clusters").object("cloud").number("pending"))
                .isEqualTo(1_001);
        assertThat(trend.baseline().at()).isEqualTo(9_990_000);
    }
}
