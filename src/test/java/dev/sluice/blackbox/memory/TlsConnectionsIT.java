package dev.sluice.blackbox.memory;

import static dev.sluice.testing.Harness.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.Certificates;
import dev.sluice.testing.Expensive;
import java.io.IOException;
import org.junit.jupiter.api.Test;

@Expensive
class TlsConnectionsIT {
    /** The start of a handshake's first record. */
    private static final byte[] UNFINISHED_HANDSHAKE = {0x16, 3, 3, 0x40, 0, 1};

    @Test
    void connectionsCountBeforeTheirHandshakeIsCompleteAndUntilTheyClose() throws IOException {
        Certificates.Identity own = Certificates.TRUSTED.issue("agent");
        try (AgentProcess agent = new AgentProcess(
                "sluice.kafka.max-connections=6",
                "sluice.tls.certificate-file=" + own.certificate(),
                "sluice.tls.key-file=" + own.key())) {
            agent.launch();
            eventually(() -> assertThat(agent.log()).contains("Installed features"));
            eventually(() -> {
                try (StalledClients stalled = new StalledClients(agent)) {
                    stalled.kafka(100, UNFINISHED_HANDSHAKE);
                    // The handshakes time out only after ten seconds.
                    Thread.sleep(300);
                    assertThat(stalled.countTurnedAway()).isEqualTo(30);
                }
            });
        }
    }
}
