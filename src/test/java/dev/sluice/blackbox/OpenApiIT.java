package dev.sluice.blackbox;

import static dev.sluice.testing.Harness.eventually;
import static dev.sluice.testing.Harness.unique;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.message.internal.text.Urls;
import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.AgentProcess.Response;
import dev.sluice.testing.KafkaBroker;
import dev.sluice.testing.OpenApi;
import dev.sluice.testing.OpenApi.Operation;
import dev.sluice.testing.Ports;
import dev.sluice.testing.mqtt.RawMqttClient;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * Sends each request of the OpenAPI description, built from its examples. RoutesTest checks that the description leaves
 * no route out.
 */
class OpenApiIT {
    private OpenApi api;
    private String delayedId;

    @Test
    void everyOperationMatchesItsDescription() throws IOException {
        try (AgentProcess agent = agentForTheExamples();
                RawMqttClient device = RawMqttClient.connect(agent.mqttPort, 5, "oven")) {
            device.ping();
            api = new OpenApi(agent.get("/q/openapi").text());
            assertThat(api.object("info")).containsEntry("version", System.getProperty("sluice.version"));
            for (Operation operation : api.operations()) {
                Response answer = call(agent, operation, "");
                assertThat(answer.status())
                        .as("%s: %s", operation, answer.text())
                        .isEqualTo(200);
                assertDescribed(operation, "200", answer);
                if (operation.path().startsWith("/v1/")) {
                    assertTakesNoOtherParameters(operation, call(agent, operation, "unheard-of=1"));
                }
            }
        }
    }

    private AgentProcess agentForTheExamples() {
        KafkaBroker kafka = KafkaBroker.shared();
        String prefix = unique("described") + "-";
        kafka.createTopic(prefix + "photos", 1);
        kafka.limitMessageSize(prefix + "photos", 1_000);
        AgentProcess agent = AgentProcess.with(List.of(
                "sluice.cluster.old-cloud.servers=127.0.0.1:" + Ports.take(1),
                "sluice.subscription.billing.topics=readings"));
        agent.send("stranded", "v");
        agent.stop()
                .configure(Stream.concat(
                                kafka
                                        .cluster("cloud", "topic-template=" + prefix + "{topic}", "compression=none")
                                        .stream(),
                                Stream.of(
                                        "sluice.mqtt.enabled=true",
                                        "sluice.table.latest.topic=readings",
                                        "sluice.table.prices.cluster=cloud",
                                        "sluice.table.prices.topic=" + kafka.newTopic(1)))
                        .toList())
                .start();
        agent.send("photos", "x".repeat(5_000));
        delayedId = (String)
                agent.send("readings?deliverAfter=1h", "v").list("delayedIds").get(0);
        eventually(
                () -> assertThat(agent.cluster("cloud").number("deadLetters")).isOne());
        return agent;
    }

    private Response call(AgentProcess agent, Operation operation, String moreQuery) {
        String path = operation.path().replace("delayed/{id}", "delayed/" + delayedId);
        StringJoiner query = new StringJoiner("&");
        for (Map<String, Object> parameter : operation.parameters()) {
            // Each start of the agent draws new ids, so no example can name a message.
            Object example = path.endsWith("/ack") && parameter.get("name").equals("id")
                    ? agent.send("readings", "v").text("lastId")
                    : parameter.get("example");
            if (parameter.get("in").equals("path")) {
                path = path.replace("{" + parameter.get("name") + "}", Urls.escape(example.toString()));
            } else if (example instanceof Map<?, ?> exploded) {
                // Each request needs a producer of its own, or the second would be taken for a resend.
                exploded.forEach(
                        (name, value) -> query.add(name + "=" + (name.equals("producer") ? unique("p") : value)));
            } else if (example != null) {
                query.add(parameter.get("name") + "=" + example);
            }
        }
        Map<String, Object> bodies = api.descend(operation.body(), "requestBody", "content");
        String mediaType = bodies.keySet().stream().findFirst().orElse("text/plain");
        byte[] body = api.descend(bodies, mediaType)
                .getOrDefault("example", "")
                .toString()
                .getBytes(UTF_8);
        return agent.request(operation.method(), path + "?" + query.add(moreQuery), body, "Content-Type", mediaType);
    }

    private void assertDescribed(Operation operation, String status, Response answer) {
        Map<String, Object> response = api.descend(operation.body(), "responses", status);
        var headers = answer.response().headers();
        assertThat(api.descend(response, "headers").keySet()).allMatch(headers.map()::containsKey);
        String mediaType = headers.firstValue("content-type").orElseThrow().replaceFirst(";.*", "");
        assertThat(api.descend(response, "content")).as("%s", operation).containsKey(mediaType);
        Map<String, Object> schema = api.descend(response, "content", mediaType, "schema");
        assertThat(answer.text()).as("%s", operation).isNotEmpty();
        if (!schema.isEmpty()) {
            answer.text().lines().forEach(line -> api.assertConforms(line, schema, operation.toString()));
        }
    }

    /**
     * The error for an unknown parameter lists the known parameters, except on requests whose parameters are a
     * message's fields.
     */
    private void assertTakesNoOtherParameters(Operation operation, Response refusal) {
        assertThat(refusal.status()).as("%s: %s", operation, refusal.text()).isEqualTo(400);
        assertDescribed(operation, "default", refusal);
        List<Object> described = operation.parameters().stream()
                .filter(parameter -> parameter.get("in").equals("query"))
                .map(parameter -> parameter.get("name"))
                .toList();
        if (!described.contains("fields")) {
            String known = refusal.json().text("detail").replaceFirst(".*this request takes ", "");
            assertThat(described)
                    .as("%s", operation)
                    .containsExactlyInAnyOrderElementsOf(
                            known.equals("none") ? List.of() : List.of(known.split(", ", -1)));
        }
    }
}
