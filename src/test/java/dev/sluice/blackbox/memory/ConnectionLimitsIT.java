package dev.sluice.blackbox.memory;

import static dev.sluice.testing.Harness.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.Certificates;
import dev.sluice.testing.Expensive;
import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.ResourceLock;

@Expensive
class ConnectionLimitsIT {
    /** The start of a handshake's first record. */
    private static final byte[] UNFINISHED_HANDSHAKE = {0x16, 3, 3, 0x40, 0, 1};

    @Test
    void theLimitsOnHttpClientsShrinkWithTheMemory() throws IOException {
        try (AgentProcess agent = new AgentProcess("sluice.max-memory=96M").start();
                StalledClients stalled = new StalledClients(agent)) {
            agent.send("quiet", "one");
            String reader = StalledClients.get("/v1/topics/quiet/messages?follow");
            stalled.http(374, reader);
            // The request that probes a limit may take a place from a stalled client, so each attempt adds one.
            eventually(() -> {
                stalled.http(1, reader);
                assertThat(agent.get("/v1/topics/quiet/messages").text()).contains("serving 375 readers and watchers");
            });

            eventually(() -> {
                stalled.http(125, StalledClients.get("/v1/topics/quiet"));
                assertThat(agent.cli("status").err()).contains("has 500 connections");
            });
        }
    }

    @Test
    @ResourceLock(StalledClients.FILE_DESCRIPTORS)
    void aBurstOfConnectionsThatTheMemoryHasNoRoomForIsRefused() throws IOException {
        assumeFalse(System.getProperty("sluice.under.test").endsWith(".jar"), "only the binary limits its memory");
        int clients = 14_000;
        try (AgentProcess agent = new AgentProcess(
                                "sluice.max-memory=96M",
                                "sluice.mqtt.enabled=true",
                                "sluice.mqtt.max-connections=" + clients)
                        .start();
                PeakUsage peak = new PeakUsage(agent)) {
            try (StalledClients idle = new StalledClients(agent)) {
                for (int i = 0; i < clients; i++) {
                    idle.mqtt(MqttLoads.connect("idle-" + i).bytes());
                }
                eventually(() -> assertThat(agent.log()).contains("has no room for another connection"));
                agent.send("readings", "another port still takes messages");
            }
            assertThat(peak.memoryBytes()).isLessThanOrEqualTo(96 << 20);
            assertThat(agent.log()).doesNotContain("OutOfMemoryError");
        }
    }

    @Test
    void tlsConnectionsCountBeforeTheirHandshakeIsCompleteAndUntilTheyClose() throws IOException {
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
