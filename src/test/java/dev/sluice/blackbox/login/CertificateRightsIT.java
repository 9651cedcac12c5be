package dev.sluice.blackbox.login;

import static dev.sluice.testing.Harness.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.config.PemFile;
import dev.sluice.config.TlsIdentity;
import dev.sluice.config.tls.PemTls;
import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.Certificates;
import dev.sluice.testing.Expensive;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Map;
import javax.net.ssl.SSLContext;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Test;

@Expensive
class CertificateRightsIT {
    @Test
    void aCertificatesSubjectNamesTheSameClientOnBothListeners() throws Exception {
        Certificates.Identity own = Certificates.TRUSTED.issue("agent");
        Certificates.Identity till = Certificates.TRUSTED.issue("till-3,O=Shop 12");
        try (AgentProcess agent = new AgentProcess(
                "sluice.tls.certificate-file=" + own.certificate(),
                "sluice.tls.key-file=" + own.key(),
                "sluice.tls.client-ca-file=" + Certificates.TRUSTED.authority,
                "sluice.client.till.subject=subject=O = Shop 12, CN = till-3",
                "sluice.client.till.write=orders")) {
            agent.launch();
            eventually(() -> assertThat(agent.log()).contains("Listening on"));
            assertThat(post(agent, till, "orders").statusCode()).isEqualTo(200);
            assertThat(post(agent, till, "salaries").body()).contains("403", "client till may not write");
            assertThat(post(agent, Certificates.TRUSTED.issue("till-3"), "orders")
                            .body())
                    .contains("403", "CN=till-3");

            Map<String, Object> config = Map.of(
                    "bootstrap.servers",
                    "127.0.0.1:" + agent.kafkaPort,
                    "security.protocol",
                    "SSL",
                    "ssl.truststore.type",
                    "PEM",
                    "ssl.truststore.location",
                    Certificates.TRUSTED.authority.toString(),
                    "ssl.keystore.type",
                    "PEM",
                    "ssl.keystore.location",
                    till.both().toString());
            try (var producer = new KafkaProducer<>(config, new StringSerializer(), new StringSerializer())) {
                producer.send(new ProducerRecord<>("orders", "by Kafka")).get();
                assertThatThrownBy(() -> producer.send(new ProducerRecord<>("salaries", "v"))
                                .get())
                        .hasRootCauseInstanceOf(TopicAuthorizationException.class);
            }
            assertThat(agent.log()).contains("The Kafka listener refused client till at");
            // The command line presents the agent's own certificate.
            assertThat(agent.cli("consume", "orders", "--from-beginning").out().lines())
                    .containsExactly("by HTTP", "by Kafka");
        }
    }

    private static HttpResponse<String> post(AgentProcess agent, Certificates.Identity as, String topic)
            throws Exception {
        PemFile both = PemFile.of("", as.both());
        SSLContext tls = SSLContext.getInstance("TLS");
        tls.init(
                PemTls.keyManagers(new TlsIdentity(both, both)).getKeyManagers(),
                PemTls.trustManagers(
                                PemFile.of("", Certificates.TRUSTED.authority).certificates())
                        .getTrustManagers(),
                null);
        HttpRequest request = HttpRequest.newBuilder(
                        URI.create("https://127.0.0.1:" + agent.port + "/v1/topics/" + topic))
                .POST(HttpRequest.BodyPublishers.ofString("by HTTP"))
                .build();
        return HttpClient.newBuilder().sslContext(tls).build().send(request, HttpResponse.BodyHandlers.ofString());
    }
}
