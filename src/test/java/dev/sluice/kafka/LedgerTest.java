package dev.sluice.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.config.ConfigFile;
import dev.sluice.config.Settings;
import dev.sluice.forward.Uplink;
import dev.sluice.store.Rig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LedgerTest {
    private static final String CONFIGURATION = "sluice.cluster.a.servers=a:1";

    @TempDir
    Path folder;

    @Test
    void whatWasCommittedIsRememberedUntilARepairMayHaveGivenItsPositionsAway() throws IOException {
        try (Rig rig = new Rig(folder, CONFIGURATION)) {
            Ledger ledger = ledger(rig);
            Ledger.Account account = ledger.open();
            ledger.use(account);
            ledger.intend(account, Map.of("settled", 10L));
            ledger.confirm(account);
            ledger.intend(account, Map.of("in-doubt", 20L));
        }
        try (Rig rig = new Rig(folder, CONFIGURATION)) {
            Ledger ledger = ledger(rig);
            assertThat(ledger.committedBefore("settled")).isEqualTo(10);
            assertThat(ledger.inDoubt(ledger.abandoned().get(0))).containsExactly("in-doubt");
        }
        Files.delete(folder.resolve("db/CURRENT"));
        try (Rig rig = new Rig(folder, CONFIGURATION)) {
            Ledger ledger = ledger(rig);
            assertThat(ledger.committedBefore("settled")).isZero();
            assertThat(ledger.inDoubt(ledger.abandoned().get(0))).isEmpty();
        }
    }

    private static Ledger ledger(Rig rig) {
        Settings settings = Settings.read(new ConfigFile(null, CONFIGURATION, Map.of()));
        return new Ledger(new Uplink(rig.store, "edge", settings.clusters().get("a")));
    }
}
