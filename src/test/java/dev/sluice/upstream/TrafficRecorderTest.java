package dev.sluice.upstream;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.store.StoreFixture;
import java.nio.file.Path;
import java.util.List;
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
        recorder = new TrafficRecorder(fixture.store, "c", traffic);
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

    private void awaitCommits() {
        fixture.store.update(commit -> {}).join();
    }

    private List<Long> afterRestart() {
        fixture.reopen("");
        Traffic loaded = new Traffic();
        var unused = new TrafficRecorder(fixture.store, "c", loaded);
        return List.of(loaded.sent(), loaded.received());
    }
}
