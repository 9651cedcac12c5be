package dev.sluice.upstream.kafka.produce;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.config.ConfigFile;
import dev.sluice.config.Settings;
import dev.sluice.store.StoreFixture;
import dev.sluice.upstream.ClusterContext;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TransactionJournalTest {
    private static final String CONFIGURATION = "sluice.cluster.a.servers=a:1";

    @TempDir
    Path folder;

    @Test
    void whatWasCommittedIsRememberedUntilARepairMayHaveGivenItsPositionsAway() throws IOException {
        try (StoreFixture fixture = new StoreFixture(folder, CONFIGURATION)) {
            TransactionJournal journal = journal(fixture);
            TransactionJournal.TransactionalId transactionalId = journal.allocateId();
            journal.register(transactionalId);
            journal.prepareCommit(transactionalId, Map.of("settled", 10L));
            journal.confirmCommit(transactionalId);
            journal.prepareCommit(transactionalId, Map.of("in-doubt", 20L));
        }
        try (StoreFixture fixture = new StoreFixture(folder, CONFIGURATION)) {
            TransactionJournal journal = journal(fixture);
            assertThat(journal.committedBefore("settled")).isEqualTo(10);
            assertThat(journal.inDoubt(journal.abandoned().get(0))).containsExactly("in-doubt");
        }
        Files.delete(folder.resolve("db/CURRENT"));
        try (StoreFixture fixture = new StoreFixture(folder, CONFIGURATION)) {
            TransactionJournal journal = journal(fixture);
            assertThat(journal.committedBefore("settled")).isZero();
            assertThat(journal.inDoubt(journal.abandoned().get(0))).isEmpty();
        }
    }

    private static TransactionJournal journal(StoreFixture fixture) {
        Settings settings = Settings.read(new ConfigFile(null, CONFIGURATION, Map.of()));
        return new TransactionJournal(
                new ClusterContext(fixture.store, "edge", settings.clusters().get("a")));
    }
}
