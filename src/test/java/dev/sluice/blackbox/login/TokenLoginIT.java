package dev.sluice.blackbox.login;

import static dev.sluice.testing.Harness.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.message.internal.Json;
import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.Expensive;
import dev.sluice.testing.History;
import dev.sluice.testing.KafkaBroker;
import dev.sluice.testing.PulsarBroker;
import dev.sluice.testing.TokenServer;
import dev.sluice.testing.Upstream;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Logins with tokens, at real brokers that check each token's expiry. */
@Expensive
class TokenLoginIT {
    private static final int LIFETIME_SECONDS = 4;

    static Stream<Upstream> brokers() {
        return Stream.of(KafkaBroker.shared(), PulsarBroker.shared());
    }

    @ParameterizedTest(autoCloseArguments = false)
    @MethodSource("brokers")
    void tokensExpireDuringADrainWhileAMirrorAndReportsShareThem(Upstream broker) throws Exception {
        History history = new History(broker.newTopic(2), 10);
        String reports = broker.newTopic(1);
        try (TokenServer issuer = new TokenServer(broker::tokenWith, LIFETIME_SECONDS, broker instanceof KafkaBroker);
                AgentProcess agent = AgentProcess.with(
                        broker.tokenCluster(
                                "cloud",
                                issuer.settings(
                                        "oauth-scope=read write",
                                        "oauth-audience=urn:hub",
                                        "compression=none",
                                        "max-rate=50K",
                                        "status-topic=" + reports,
                                        "status-interval=1s")),
                        List.of(
                                "sluice.table.copy.cluster=cloud",
                                "sluice.table.copy.topic=" + history.topic,
                                "sluice.topic." + history.topic + ".local-writes=allow"))) {
            drainThroughRenewals(agent, history, issuer);

            assertThat(history.check(broker)).as("duplicates").isZero();
            int last = history.lastAcknowledged();
            eventually(() -> assertThat(agent.get("/v1/tables/copy/keys/" + history.key(last))
                            .text())
                    .contains(History.value(last)));
            int reported = broker.read(reports).size();
            eventually(() -> assertThat(broker.read(reports)).hasSizeGreaterThan(reported));
            assertThat(agent.cli("check").exit()).isZero();
            assertThat(issuer.granted.get(0))
                    .containsEntry("scope", "read write")
                    .containsEntry("audience", "urn:hub");
            assertThat(agent.log()).doesNotContain("blocked", "login", TokenServer.SECRET);
        }
    }

    @Test
    void kafkasOwnOAuthSettingsWorkAndItsTokensAreRenewed() throws Exception {
        KafkaBroker kafka = KafkaBroker.shared();
        History history = new History(kafka.newTopic(1), 10);
        String classes = "org.apache.kafka.common.security.oauthbearer.";
        try (TokenServer issuer = new TokenServer(kafka::tokenWith, LIFETIME_SECONDS, false);
                AgentProcess agent = AgentProcess.with(kafka.tokenCluster(
                        "cloud",
                        "compression=none",
                        "max-rate=50K",
                        "delivery=exactly-once",
                        "client.security.protocol=SASL_SSL",
                        "client.sasl.mechanism=OAUTHBEARER",
                        "client.sasl.login.callback.handler.class=" + classes + "OAuthBearerLoginCallbackHandler",
                        "client.sasl.oauthbearer.token.endpoint.url=" + issuer.url(),
                        "client.sasl.oauthbearer.header.urlencode=true",
                        "client.sasl.jaas.config=%sOAuthBearerLoginModule required clientId=\"%s\" clientSecret=\"%s\""
                                        .formatted(classes, TokenServer.CLIENT_ID, TokenServer.SECRET)
                                + " scope=\"write\" extension_logicalCluster=\"lkc-1\";"))) {
            drainThroughRenewals(agent, history, issuer);

            assertThat(history.check(kafka)).as("duplicates").isZero();
            assertThat(issuer.granted.get(0)).containsEntry("scope", "write");
            assertThat(agent.log()).doesNotContain("blocked", "login", TokenServer.SECRET);
        }
    }

    /** The broker checks for expired tokens only now and then, so the first two are long gone by the fifth. */
    private static void drainThroughRenewals(AgentProcess agent, History history, TokenServer issuer) {
        eventually(() -> {
            if (agent.cluster("cloud").number("pending") < 500) {
                history.send(agent, 500);
            }
            assertThat(issuer.granted).as(agent::log).hasSizeGreaterThanOrEqualTo(5);
        });
        history.send(agent, 10);
        agent.awaitDrained("cloud");
    }

    @ParameterizedTest(autoCloseArguments = false)
    @MethodSource("brokers")
    void aTokenFileIsReadAtEachLoginAndWhatIsWrongWithItIsNamed(Upstream broker) throws Exception {
        String topic = broker.newTopic(1);
        try (AgentProcess agent = AgentProcess.with(broker.tokenCluster("cloud", "token-file=token"))) {
            agent.send(topic, "v");
            assertError(agent, "blocked", "sluice.cluster.cloud.token-file: there is no file token");

            String expired = broker.tokenWith("{\"sub\":\"edge\",\"exp\":1000000000}");
            Files.writeString(agent.folder.resolve("token"), expired);
            String refusal = "refuses the token from sluice.cluster.cloud.token-file, which expired at 2001-09-09";
            assertError(agent, "blocked", refusal);
            assertThat(agent.cli("check").out()).contains(refusal).doesNotContain(expired);

            String valid = broker.tokenWith("{\"sub\":\"edge\",\"exp\":4000000000}");
            Files.writeString(agent.folder.resolve("token"), "\uFEFF" + valid + "\r\n");
            agent.resume("cloud");
            agent.awaitDrained("cloud");
            assertThat(broker.values(topic)).containsExactly("v");
        }
    }

    @ParameterizedTest(autoCloseArguments = false)
    @MethodSource("brokers")
    void anIssuerThatFailsIsNamedAndDeliveryResumesAfterIt(Upstream broker) throws Exception {
        String topic = broker.newTopic(1);
        try (TokenServer issuer = new TokenServer(broker::tokenWith, 3_600, false);
                AgentProcess agent = AgentProcess.with(broker.tokenCluster("cloud", issuer.settings()))) {
            issuer.fixedResponse = Map.entry(503, "busy");
            agent.send(topic, "v");
            assertError(agent, "offline", "is unavailable (HTTP 503)");
            issuer.fixedResponse = Map.entry(400, "{\"error\":\"invalid_scope\"}");
            assertError(agent, "blocked", "refuses this agent (HTTP 400 invalid_scope)");
            issuer.fixedResponse = Map.entry(200, "{\"access_token\":\"foreign\",\"expires_in\":3600}");
            assertError(agent, "blocked", "refuses the token from sluice.cluster.cloud.oauth-token-url");

            issuer.fixedResponse = null;
            agent.resume("cloud");
            agent.awaitDrained("cloud");
            assertThat(broker.values(topic)).containsExactly("v");
        }
    }

    static void assertError(AgentProcess agent, String state, String cause) {
        agent.resume("cloud");
        eventually(() -> {
            Json cloud = agent.cluster("cloud");
            assertThat(cloud.text("error")).contains(cause);
            assertThat(cloud.text("state")).isEqualTo(state);
        });
    }
}
