package dev.sluice.blackbox.listener;

import static dev.sluice.testing.Harness.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.Certificates;
import dev.sluice.testing.KafkaWire;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.errors.SaslAuthenticationException;
import org.apache.kafka.common.errors.SslAuthenticationException;
import org.apache.kafka.common.message.SaslHandshakeRequestData;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;

class ListenerAccessIT {
    private static final String TOKEN = "a-token-for-the-oven-on-line-7";

    @Test
    void aTokenIsNeededBeforeAnythingElse() throws Exception {
        try (AgentProcess agent = AgentProcess.with(List.of("sluice.token=" + TOKEN))) {
            assertThatThrownBy(() -> send(agent, login("guess")))
                    .hasRootCauseInstanceOf(SaslAuthenticationException.class);
            try (KafkaWire unauthenticated = new KafkaWire(agent.kafkaPort)) {
                unauthenticated.send(KafkaWire.produce("t", KafkaWire.batch("x")), KafkaWire.PRODUCE_VERSION);
                assertThat(unauthenticated.receiveFrame()).isNull();
            }
            try (KafkaWire unauthenticated = new KafkaWire(agent.kafkaPort)) {
                unauthenticated
                        .socket
                        .getOutputStream()
                        .write(ByteBuffer.allocate(4).putInt(1 << 20).array());
                assertThat(unauthenticated.receiveFrame()).isNull();
            }
            try (KafkaWire scram = new KafkaWire(agent.kafkaPort)) {
                assertThat(scram.error(new SaslHandshakeRequestData().setMechanism("SCRAM-SHA-256"), 1))
                        .isEqualTo(Errors.UNSUPPORTED_SASL_MECHANISM);
            }
            try (KafkaWire old = loginWithHandshakeV0(agent, "guess")) {
                assertThat(old.receiveFrame()).isNull();
            }

            assertThat(send(agent, login(TOKEN))).isZero();
            try (KafkaWire old = loginWithHandshakeV0(agent, TOKEN)) {
                assertThat(old.receiveFrame().remaining()).isZero();
                assertThat(old.offset(KafkaWire.produce("t", KafkaWire.batch("b"))))
                        .isOne();
            }
            assertThat(agent.log()).contains("did not log in").doesNotContain(TOKEN, "guess");
        }
    }

    @Test
    void aClientCertificateMustComeFromTheAuthority() throws Exception {
        Certificates.Identity own = Certificates.TRUSTED.issue("agent");
        try (AgentProcess agent = new AgentProcess(
                "sluice.tls.certificate-file=" + own.certificate(),
                "sluice.tls.key-file=" + own.key(),
                "sluice.tls.client-ca-file=" + Certificates.TRUSTED.authority)) {
            var process = agent.command("run")
                    .redirectErrorStream(true)
                    .redirectOutput(agent.folder.resolve("log").toFile())
                    .start();
            try {
                eventually(() -> assertThat(agent.log()).contains("Kafka producers can send"));
                assertThatThrownBy(() -> send(agent, tls(new Certificates().issue("stranger"))))
                        .hasCauseInstanceOf(SslAuthenticationException.class);
                assertThat(send(agent, tls(Certificates.TRUSTED.issue("oven")))).isZero();
                assertThat(agent.log()).contains("TLS handshake failed").doesNotContain("\tat ");
            } finally {
                process.destroyForcibly().waitFor();
            }
        }
    }

    private static long send(AgentProcess agent, Map<String, Object> config) throws Exception {
        try (var producer = ListenerIT.producer(agent, config)) {
            return producer.send(ListenerIT.record("t", "a")).get().offset();
        }
    }

    /** Logs in as kafka-python does, with the password in a frame of its own. */
    private static KafkaWire loginWithHandshakeV0(AgentProcess agent, String password) throws IOException {
        KafkaWire wire = new KafkaWire(agent.kafkaPort);
        assertThat(wire.error(new SaslHandshakeRequestData().setMechanism("PLAIN"), 0))
                .isEqualTo(Errors.NONE);
        wire.sendFrame(("oven\0oven\0" + password).getBytes(UTF_8));
        return wire;
    }

    private static Map<String, Object> login(String password) {
        return Map.of(
                "security.protocol",
                "SASL_PLAINTEXT",
                "sasl.mechanism",
                "PLAIN",
                "sasl.jaas.config",
                "org.apache.kafka.common.security.plain.PlainLoginModule required username=oven password=\"" + password
                        + "\";");
    }

    private static Map<String, Object> tls(Certificates.Identity identity) {
        return Map.of(
                "security.protocol", "SSL",
                "ssl.truststore.type", "PEM",
                "ssl.truststore.location", Certificates.TRUSTED.authority.toString(),
                "ssl.keystore.type", "PEM",
                "ssl.keystore.location", identity.both().toString());
    }
}
