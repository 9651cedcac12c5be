package dev.sluice.blackbox.uplink;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.Expensive;
import dev.sluice.testing.Harness;
import dev.sluice.testing.PulsarBroker;
import org.junit.jupiter.api.Test;

/** A cluster that sends its clients to another one, as in a blue-green migration. */
@Expensive
class PulsarMigrationIT {
    @Test
    void forwardingFollowsAMigratedTopicAlsoAfterARestart() throws Exception {
        PulsarBroker green = PulsarBroker.shared();
        String topic = green.newTopic(1);
        try (PulsarBroker blue = PulsarBroker.startAnother();
                AgentProcess agent = AgentProcess.with(blue.cluster("cloud"))) {
            blue.createTopic(topic, 1);
            agent.send(topic, "before");
            agent.awaitDrained("cloud");
            assertThat(blue.values(topic)).containsExactly("before");

            blue.migrateTo(green);
            Harness.eventually(() -> assertThat(blue.topicAdmin("GET", topic, "/internal-info", ""))
                    .contains("migrated"));
            agent.send(topic, "after");
            agent.awaitDrained("cloud");
            agent.stop().start().send(topic, "restarted");
            agent.awaitDrained("cloud");

            assertThat(green.values(topic)).containsExactly("after", "restarted");
        }
    }
}
