package dev.sluice;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.client.SluiceClient;
import dev.sluice.client.internal.AdminClient;
import dev.sluice.config.ConfigFile;
import dev.sluice.config.Settings;
import dev.sluice.reload.ConfigSnapshot;
import dev.sluice.testing.Harness;
import io.quarkus.runtime.StartupEvent;
import io.quarkus.test.common.http.TestHTTPResource;
import io.quarkus.test.junit.QuarkusTest;
import jakarta.annotation.Priority;
import jakarta.enterprise.event.Observes;
import jakarta.inject.Singleton;
import java.net.URI;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** The wiring inside Quarkus. What the agent does is tested from outside, in the blackbox package. */
@QuarkusTest
class AgentTest {
    @Singleton
    static class InPlaceOfTheRunCommand {
        void prepare(@Observes @Priority(1) StartupEvent event) {
            ConfigFile file = new ConfigFile(
                    null,
                    "sluice.kafka.port=0\nsluice.name=wired\nsluice.store.path=" + Harness.folder("wired"),
                    Map.of());
            Agent.prepare(ConfigSnapshot.of(file), Settings.read(file));
        }
    }

    @TestHTTPResource
    URI url;

    @Test
    void thePreparedAgentServesHttp() throws Exception {
        try (AdminClient client = new AdminClient(SluiceClient.builder().serviceUrl(url.toString()))) {
            assertThat(client.call("GET", "/v1/status").text("name")).isEqualTo("wired");
        }
    }
}
