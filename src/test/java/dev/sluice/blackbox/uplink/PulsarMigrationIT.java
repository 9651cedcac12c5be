package dev.sluice.blackbox.uplink;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.Expensive;
import dev.sluice.testing.Harness;
import dev.sluice.testing.PulsarBroker;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** A cluster that sends its clients to another one, as in a blue-green migration. */
@Expensive
class PulsarMigrationIT {
    @Test
    void forwardingAndMirrorsFollowAMigratedTopicAlsoAfterARestart() throws Exception {
        PulsarBroker green = PulsarBroker.shared();
        String topic = green.newTopic(1);
        List<String> mirror = List.of(
                "sluice.table.m.topic=" + topic,
                "sluice.table.m.cluster=cloud",
                "sluice.topic." + topic + ".local-writes=allow");
        try (PulsarBroker blue = PulsarBroker.startAnother();
                AgentProcess agent = new AgentProcess();
                AgentProcess absent = new AgentProcess()) {
            blue.createTopic(topic, 1);
            agent.configure(Stream.concat(blue.cluster("cloud").stream(), mirror.stream())
                            .toList())
                    .start();
            absent.configure(Stream.concat(blue.cluster("cloud").stream(), mirror.stream())
                            .toList())
                    .start();
            forward(agent, topic, "before");
            assertThat(blue.values(topic)).containsExactly("before");
            assertThat(refreshed(agent)).isEqualTo("live [before]");
            assertThat(refreshed(absent)).isEqualTo("live [before]");
            absent.stop();

            blue.migrateTo(green);
            Harness.eventually(() -> assertThat(blue.topicAdmin("GET", topic, "/internal-info", ""))
                    .contains("migrated"));
            forward(agent, topic, "after");
            Harness.eventually(() -> assertThat(refreshed(agent)).isEqualTo("live [after, before]"));
            forward(agent.stop().start(), topic, "restarted");

            assertThat(green.values(topic)).containsExactly("after", "restarted");
            assertThat(refreshed(agent)).isEqualTo("live [after, before, restarted]");
            // The new cluster may have dropped a delete before this agent came back.
            assertThat(refreshed(absent.start())).isEqualTo("stale [after, before, restarted]");
            assertThat(refreshed(absent)).isEqualTo("stale [after, before, restarted]");
            assertThat(absent.get("/v1/tables/m").json().text("error")).contains("migrated", "table rebuild");
        }
    }

    private static void forward(AgentProcess agent, String topic, String keyAndValue) {
        agent.send(topic + "?key=" + keyAndValue, keyAndValue);
        agent.awaitDrained("cloud");
    }

    /** Returns the mirror's state and keys. */
    private static String refreshed(AgentProcess agent) {
        String state = agent.post("/v1/tables/m/refresh?timeout=60s", "").json().text("state");
        return state + " "
                + agent.get("/v1/tables/m/keys").lines().stream()
                        .map(row -> row.text("key"))
                        .toList();
    }
}
