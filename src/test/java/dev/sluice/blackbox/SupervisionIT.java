package dev.sluice.blackbox;

import static dev.sluice.testing.Harness.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.Expensive;
import dev.sluice.testing.FaultInjector;
import dev.sluice.testing.OnDebian;
import dev.sluice.testing.Shell;
import java.io.IOException;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** The agent works or exits, whatever its disk does. */
class SupervisionIT {
    @Test
    @OnDebian
    void aWriteThatIsStalledWhenTheDiskFillsIsRefusedAndTheAgentRecovers() throws IOException {
        try (AgentProcess agent = new AgentProcess("sluice.store.max-size=64M")) {
            FaultInjector faults = new FaultInjector(agent);
            agent.start();
            faults.setSyncMode(FaultInjector.SyncMode.FLUSHES_FILL_THE_DISK);
            long accepted = IntStream.range(0, 30)
                    .takeWhile(i -> agent.post("/v1/topics/t", ConnectorSuite.noise(900_000, i))
                                    .status()
                            == 200)
                    .count();
            assertThat(accepted).isBetween(1L, 29L);

            faults.setSyncMode(FaultInjector.SyncMode.WORK);
            eventually(() ->
                    assertThat(agent.post("/v1/topics/t", "after").status()).isEqualTo(200));
            assertThat(agent.get("/v1/topics/t").json().number("stored")).isEqualTo(accepted + 1);
            agent.stop();
        }
    }

    @Test
    @OnDebian
    @Expensive
    void sigtermEndsAnAgentWhoseDiskHangs() throws IOException {
        try (AgentProcess agent = new AgentProcess()) {
            FaultInjector faults = new FaultInjector(agent);
            agent.start().send("t", "before");
            faults.setSyncMode(FaultInjector.SyncMode.HANG);

            Shell.succeed(agent.folder, "kill " + agent.pid());
            assertThat(agent.awaitExit()).isEqualTo(1);
            assertThat(agent.log()).contains("The agent exits: it did not stop within 20 s");
            faults.setSyncMode(FaultInjector.SyncMode.WORK);
            assertThat(agent.start().values("t")).containsExactly("before");
        }
    }
}
