package dev.sluice.upstream;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.config.ClusterSettings;
import dev.sluice.config.ConfigFile;
import dev.sluice.config.Settings;
import dev.sluice.store.StoreFixture;
import dev.sluice.upstream.budget.BudgetStatus;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TrafficRecorderTest {
    private final Traffic traffic = new Traffic();
    private StoreFixture fixture;
    private TrafficRecorder recorder;
    private long syncsBefore;

    @BeforeEach
    void open(@TempDir Path folder) {
        fixture = new StoreFixture(folder, "");
        recorder = new TrafficRecorder(fixture.store, cluster(""), traffic);
        awaitCommits();
        syncsBefore = fixture.store.syncCount();
    }

    @AfterEach
    void close() {
        fixture.close();
    }

    @Test
    void unchangedCountersAndATrickleCauseNoSync() {
        recorder.save();
        traffic.addSent(TrafficRecorder.MAX_UNSAVED_BYTES - 1);
        recorder.saveIfDue();
        awaitCommits();

        assertThat(fixture.store.syncCount()).isEqualTo(syncsBefore);
    }

    @Test
    void muchTrafficIsSavedOnce() {
        traffic.addSent(1);
        traffic.addReceived(TrafficRecorder.MAX_UNSAVED_BYTES);
        for (int i = 0; i < 3; i++) {
            recorder.saveIfDue();
            awaitCommits();
        }

        assertThat(fixture.store.syncCount()).isEqualTo(syncsBefore + 1);
        assertThat(afterRestart()).containsExactly(1L, TrafficRecorder.MAX_UNSAVED_BYTES);
    }

    @Test
    void aStopSavesWhatAllPartsHaveCounted() {
        traffic.addSent(3);
        new Traffic(traffic).addReceived(5);
        recorder.save();

        assertThat(afterRestart()).containsExactly(3L, 5L);
    }

    @Test
    void aCrashLosesAtMostAThousandthOfABudgetAndNeverThatItIsSpent() {
        ClusterSettings metered = cluster("sluice.cluster.c.monthly-budget=10000000");
        recorder = new TrafficRecorder(fixture.store, metered, traffic);
        for (long bytes : new long[] {10_000, 9_989_999, 1}) {
            traffic.addReceived(bytes);
            recorder.saveIfDue();
            awaitCommits();
            assertThat(new TrafficRecorder(fixture.store, metered, new Traffic())
                            .budget()
                            .bytesLeft())
                    .isEqualTo(10_000_000 - traffic.received());
        }
    }

    @Test
    void aBudgetThatIsSetLaterCountsTheWholeMonthAndNoEarlierOne() {
        recorder.saveIfDue();
        traffic.addSent(5_000);
        fixture.advanceTime(Duration.ofDays(31).toMillis());
        recorder.saveIfDue();
        traffic.addSent(500);
        traffic.addReceived(300);
        recorder.save();

        assertThat(new TrafficRecorder(fixture.store, cluster("sluice.cluster.c.monthly-budget=1000"), new Traffic())
                        .budget()
                        .status())
                .extracting(BudgetStatus::usedBytes, BudgetStatus::warning)
                .containsExactly(800L, "80% of the monthly-budget is used");
    }

    @Test
    void aReloadKeepsTheUsageAndCountsWhatTheOldConnectionsStillCarry() {
        String cluster = "sluice.cluster.c.servers=c:1\nsluice.cluster.c.monthly-budget=";
        fixture.reload(cluster + 1_000);
        ClusterContexts contexts = new ClusterContexts(fixture.store, fixture.settings);
        ClusterContext old = contexts.of("c");
        old.traffic().addSent(1_000);
        assertThat(old.whyMirrorsWait()).contains("monthly-budget is spent");

        fixture.reload(cluster + 3_000);
        old.traffic().addReceived(500);
        assertThat(contexts.of("c").budgetBytesLeft()).isEqualTo(1_500);
    }

    private static ClusterSettings cluster(String more) {
        return Settings.read(new ConfigFile(null, "sluice.cluster.c.servers=c:1\n" + more, Map.of()))
                .clusters()
                .get("c");
    }

    private void awaitCommits() {
        fixture.store.update(commit -> {}).join();
    }

    private List<Long> afterRestart() {
        fixture.reopen("");
        Traffic loaded = new Traffic();
        var unused = new TrafficRecorder(fixture.store, cluster(""), loaded);
        return List.of(loaded.sent(), loaded.received());
    }
}
