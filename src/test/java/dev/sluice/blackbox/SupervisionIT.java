package dev.sluice.blackbox;

import static dev.sluice.testing.Harness.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.runtime.Threads;
import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.Expensive;
import dev.sluice.testing.FaultInjector;
import dev.sluice.testing.OnDebian;
import dev.sluice.testing.Shell;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** The agent works or exits, whatever its disk does. */
class SupervisionIT {
    @Test
    void aStopWhileClientsConnectLogsNoException() throws Exception {
        try (AgentProcess agent = new AgentProcess("sluice.mqtt.enabled=true")) {
            agent.start();
            List<Integer> ports = List.of(agent.port, agent.kafkaPort, agent.mqttPort);
            CountDownLatch connected = new CountDownLatch(ports.size());
            List<Thread> clients = ports.stream()
                    .map(port -> new Thread(() -> connectUntilRefused(port, connected)))
                    .toList();
            clients.forEach(Thread::start);
            assertThat(connected.await(1, TimeUnit.MINUTES)).isTrue();

            agent.stop();
            clients.forEach(Threads::join);

            assertThat(agent.log()).doesNotContain("Failed to register", "Exception");
        }
    }

    private static void connectUntilRefused(int port, CountDownLatch connected) {
        try {
            for (int count = 0; count < 5_000; count++) {
                new Socket(InetAddress.getLoopbackAddress(), port).close();
                if (count == 20) {
                    connected.countDown();
                }
                LockSupport.parkNanos(100_000);
            }
        } catch (IOException expected) {
            // The agent has closed the port.
        }
    }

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
