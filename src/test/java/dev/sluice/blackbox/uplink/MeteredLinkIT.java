package dev.sluice.blackbox.uplink;

import static dev.sluice.testing.Harness.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.message.internal.Json;
import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.BackgroundSenders;
import dev.sluice.testing.Expensive;
import dev.sluice.testing.FaultInjector;
import dev.sluice.testing.History;
import dev.sluice.testing.KafkaBroker;
import dev.sluice.testing.ManualPage;
import dev.sluice.testing.OnDebian;
import dev.sluice.testing.PulsarBroker;
import dev.sluice.testing.Upstream;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongSupplier;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Runs the manual's configuration for a metered link, with a smaller budget, and compares the count with the link's
 * own.
 */
@Expensive
@OnDebian
class MeteredLinkIT {
    private static final long BUDGET_BYTES = 400 << 10;

    @ParameterizedTest
    @CsvSource({"kafka, delivery=exactly-once", "pulsar, linger=0"})
    void aSpentBudgetSilencesTheLinkUntilTheMonthTurns(String type, String setting) throws Exception {
        Upstream upstream = type.equals("kafka") ? KafkaBroker.shared() : PulsarBroker.shared();
        History readings = new History(upstream.newTopic(2), 10);
        History alarms = new History(upstream.newTopic(1), 0);
        String reports = upstream.newTopic(1);
        LocalDate today = LocalDate.now(ZoneOffset.UTC);
        LocalDate renewal = today.withDayOfMonth(Math.min(28, today.getDayOfMonth()));
        Duration toRenewal = Duration.between(
                Instant.now(), renewal.atStartOfDay(ZoneOffset.UTC).toInstant());
        try (Upstream.Tunnel tunnel = upstream.tunnel(0, 0);
                AgentProcess agent = new AgentProcess()) {
            List<String> settings = new ArrayList<>(tunnel.cluster("cloud", "compression=none", setting));
            settings.add(recipe(renewal, alarms.topic));
            settings.add("sluice.table.prices.cluster=cloud\nsluice.table.prices.topic=" + upstream.newTopic(1));
            FaultInjector faults = new FaultInjector(agent.configure(settings));
            faults.setClockOffset(toRenewal.minusMinutes(30));
            agent.start();
            eventually(() -> assertThat(mirror(agent).text("state")).isEqualTo("live"));
            try (BackgroundSenders senders = new BackgroundSenders(agent, Duration.ofMillis(5))) {
                senders.http(readings, "");
                eventually(
                        () -> assertThat(agent.cluster("cloud").text("state")).isEqualTo("over-budget"));
            }
            readings.send(agent, 100);
            eventually(() -> assertThat(mirror(agent).text("error")).contains("monthly-budget is spent"));
            long spent = awaitSilence(tunnel);
            assertThat(spent).isBetween(BUDGET_BYTES, BUDGET_BYTES + (64 << 10));
            assertThat(usedBytes(agent)).isBetween(spent - 2_000, spent + 2_000);
            assertThat(agent.cli("status").out()).contains("Budget of cloud:", "monthly-budget is spent");

            // Neither a wrong clock, a crash nor a user's impatience brings new traffic.
            faults.setClockOffset(Duration.ofDays(40));
            assertThat(agent.post("/v1/flush?timeout=300ms", "").text()).contains("monthly-budget is spent");
            faults.setClockOffset(Duration.ofDays(-365 * 50));
            agent.kill().start().resume("cloud");
            assertThat(agent.post("/v1/tables/prices/refresh?timeout=500ms", "").status())
                    .isEqualTo(408);
            assertThat(awaitSilence(tunnel)).isEqualTo(spent);

            faults.setClockOffset(toRenewal.minusMinutes(20));
            settings.add("sluice.cluster.cloud.status-topic=" + reports);
            long delivered = agent.cluster("cloud").number("delivered");
            assertThat(agent.configure(settings).post("/v1/reload", "").status())
                    .isEqualTo(200);
            alarms.send(agent, 10);
            eventually(() -> {
                assertThat(agent.cluster("cloud").number("delivered")).isEqualTo(delivered + 10);
                assertThat(upstream.values(reports)).anyMatch(report -> report.contains("over-budget"));
            });

            faults.setClockOffset(toRenewal.plusMinutes(1));
            agent.awaitDrained("cloud");
            eventually(() -> assertThat(mirror(agent).text("state")).isEqualTo("live"));
            assertThat(usedBytes(agent)).isLessThan(BUDGET_BYTES);
            assertThat(readings.check(upstream)).isZero();
            assertThat(alarms.check(upstream)).isZero();
        }
    }

    private static String recipe(LocalDate renewal, String urgentTopic) {
        return new ManualPage(Path.of("docs/metered-link.md"))
                .blocks("properties")
                .get(0)
                .replace("450M", Long.toString(BUDGET_BYTES))
                .replace("=15", "=" + renewal.getDayOfMonth())
                .replace("alarms", urgentTopic);
    }

    /** Waits until the link has carried nothing for a while, and returns all that it has carried. */
    private static long awaitSilence(Upstream.Tunnel tunnel) {
        LongSupplier bytes = () -> tunnel.link.uplinkBytes() + tunnel.link.downlinkBytes();
        eventually(() -> {
            long before = bytes.getAsLong();
            Thread.sleep(1_200);
            assertThat(bytes.getAsLong()).isEqualTo(before);
        });
        return bytes.getAsLong();
    }

    private static long usedBytes(AgentProcess agent) {
        return agent.cluster("cloud").object("budget").number("usedBytes");
    }

    private static Json mirror(AgentProcess agent) {
        return agent.get("/v1/tables/prices").json();
    }
}
