package dev.sluice.upstream.pulsar.client;

import static dev.sluice.testing.Harness.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.config.ClusterSettings;
import dev.sluice.config.ConfigFile;
import dev.sluice.config.Settings;
import dev.sluice.testing.PulsarBroker;
import dev.sluice.testing.Upstream;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.pulsar.client.api.Producer;
import org.junit.jupiter.api.Test;

class PulsarConnectionIT {
    /** The client frees a batch's off-heap buffer only when it completes the batch's future. */
    @Test
    void closingOnASilentLinkLeavesNoBatchUnanswered() throws Exception {
        PulsarBroker broker = PulsarBroker.shared();
        try (Upstream.Tunnel tunnel = broker.tunnel(0, 0)) {
            ClusterSettings cluster = Settings.read(
                            new ConfigFile(null, String.join("\n", tunnel.cluster("p")), Map.of()))
                    .clusters()
                    .get("p");
            PulsarConnection connection = new PulsarConnection(cluster, bytes -> {});
            List<Producer<byte[]>> producers = new ArrayList<>();
            for (int i = 0; i < 3; i++) {
                producers.add(PulsarClientConfig.producer(connection.client, cluster)
                        .topic(broker.newTopic(1))
                        .create());
            }
            tunnel.link.silence();
            List<CompletableFuture<?>> answers = new ArrayList<>();
            for (Producer<byte[]> producer : producers) {
                answers.add(producer.sendAsync(new byte[1_000]));
                answers.add(producer.flushAsync());
            }
            connection.abort();
            connection.close();
            eventually(() -> assertThat(answers).allMatch(CompletableFuture::isCompletedExceptionally));
        }
    }
}
