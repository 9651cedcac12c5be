package dev.sluice.blackbox;

import static dev.sluice.testing.Harness.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.FaultInjector;
import dev.sluice.testing.History;
import dev.sluice.testing.KafkaBroker;
import dev.sluice.testing.OnDebian;
import dev.sluice.testing.PulsarBroker;
import dev.sluice.testing.Upstream;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@OnDebian
class ClockIT {
    private static final Duration YEAR = Duration.ofDays(365);

    @ParameterizedTest
    @ValueSource(strings = {"kafka", "pulsar"})
    void aBootIn1970AndClockStepsCauseNoLossNoEarlyDeliveryAndNoBusyLoop(String type) throws Exception {
        Upstream upstream = type.equals("kafka") ? KafkaBroker.shared() : PulsarBroker.shared();
        History history = new History(upstream.newTopic(1), 10);
        long began = System.currentTimeMillis();
        try (Upstream.Tunnel tunnel = upstream.tunnel(0, 0);
                AgentProcess agent = new AgentProcess()) {
            agent.configure(Stream.concat(
                            tunnel.cluster("cloud", "request-timeout=2s").stream(),
                            Stream.of("sluice.topic." + history.topic + ".ttl=1h", "sluice.topic.local.clusters=none"))
                    .toList());
            FaultInjector faults = new FaultInjector(agent);
            faults.setClockOffset(Duration.between(Instant.now(), Instant.EPOCH.plusSeconds(60)));
            assertThat(agent.start().send("local", "now").number("time")).isLessThan(YEAR.toMillis());
            agent.send("local?deliverAfter=1h", "in an hour");

            for (Duration offset : List.of(Duration.ZERO, YEAR, Duration.ZERO, YEAR.negated(), Duration.ZERO)) {
                // The messages are accepted before the clock step and retried after it. The link is silent, so only a
                // timeout can detect that it is dead.
                tunnel.link.silence();
                history.send(agent, 10);
                long sentAt = System.nanoTime();
                int arrived = agent.values("local").size();
                agent.send("local?deliverAfter=1s", "in a second");
                faults.setClockOffset(offset);
                eventually(() -> assertThat(agent.values("local")).hasSize(arrived + 1));
                assertThat(Duration.ofNanos(System.nanoTime() - sentAt)).isGreaterThan(Duration.ofSeconds(1));
                tunnel.link.heal();
                if (offset.isZero()) {
                    agent.awaitDrained("cloud");
                } else {
                    assertNoBusyLoop(agent);
                }
            }
            faults.setClockOffset(YEAR);
            agent.kill().start();
            assertThat(agent.values("local")).contains("now").doesNotContain("in an hour");
            assertThat(agent.cluster("cloud").number("delivered")).isEqualTo(50);
            history.check(upstream);
            if (type.equals("kafka")) {
                assertThat(upstream.read(history.topic))
                        .allSatisfy(record -> assertThat(record.eventTime())
                                .isBetween(began - Duration.ofHours(3).toMillis(), System.currentTimeMillis() + 1_000));
            }
        }
    }

    /** A busy loop would use CPU in every period, so one quiet period shows that there is none. */
    private static void assertNoBusyLoop(AgentProcess agent) {
        eventually(() -> {
            Duration before = agent.cpuTime();
            Thread.sleep(1_500);
            assertThat(agent.cpuTime().minus(before)).isLessThan(Duration.ofMillis(150));
        });
    }
}
