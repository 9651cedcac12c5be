package dev.sluice.forward;

import static dev.sluice.store.StoreFixture.A_AND_B;
import static dev.sluice.store.StoreFixture.message;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.config.ConfigFile;
import dev.sluice.config.LiveSettings;
import dev.sluice.config.Settings;
import dev.sluice.store.StoreFixture;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RemovedClustersTest {
    private static final String ONLY_A = "sluice.cluster.a.servers=a:1\n";

    @Test
    void forgettingARemovedClusterDiscardsItsMessagesAndNoOthers(@TempDir Path folder) {
        try (StoreFixture agent = new StoreFixture(folder, A_AND_B + "sluice.topic.t.clusters=a,b\n")) {
            agent.send(message("one"), message("two"));
            agent.reopen(ONLY_A);
            RemovedClusters removed = new RemovedClusters(
                    agent.store, new LiveSettings(Settings.read(new ConfigFile(null, ONLY_A, Map.of()))));

            assertThat(List.of("a", "b", "unknown"))
                    .filteredOn(removed::contains)
                    .containsExactly("b");
            assertThat(removed.forget("b", commit -> false).join()).isEqualTo(2);
            assertThat(agent.lane("b").pending()).isZero();
            assertThat(agent.lane("a").pending()).isEqualTo(2);
        }
    }
}
