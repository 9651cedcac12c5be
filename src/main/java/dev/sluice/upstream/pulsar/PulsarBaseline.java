package dev.sluice.upstream.pulsar;

import dev.sluice.config.ClusterSettings;
import dev.sluice.message.internal.SluiceHeaders;
import dev.sluice.upstream.BareLoad;
import dev.sluice.upstream.Baseline;
import dev.sluice.upstream.pulsar.client.PulsarClientConfig;
import dev.sluice.upstream.pulsar.client.PulsarConnection;
import java.io.IOException;
import java.util.Arrays;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.Schema;
import org.apache.pulsar.client.api.TableView;
import org.apache.pulsar.client.api.TypedMessageBuilder;
import org.apache.pulsar.client.impl.conf.ClientConfigurationData;

/** The benchmark baseline for the connector: the stock producer in a plain loop, and Pulsar's own TableView. */
final class PulsarBaseline implements Baseline {
    @Override
    public long timeProducer(ClusterSettings cluster, BareLoad load) throws IOException {
        PulsarConnection connection = new PulsarConnection(cluster, bytes -> {});
        try (Producer<byte[]> producer = PulsarClientConfig.producer(connection.client, cluster)
                .topic(load.topic())
                .sendTimeout(2, TimeUnit.MINUTES)
                .batchingMaxBytes(cluster.batchBytes())
                .batchingMaxPublishDelay(5, TimeUnit.MILLISECONDS)
                .maxPendingMessages(BareLoad.IN_FLIGHT)
                .blockIfQueueFull(true)
                .create()) {
            producer.send(load.values().apply(0));
            long start = System.nanoTime();
            for (int i = 0; i < load.messages(); i++) {
                TypedMessageBuilder<byte[]> message =
                        producer.newMessage().value(load.values().apply(i));
                if (load.stamped()) {
                    message.property(SluiceHeaders.ID, BareLoad.id(i)).property(SluiceHeaders.SOURCE, BareLoad.SOURCE);
                }
                var unused = message.sendAsync();
            }
            producer.flush();
            return System.nanoTime() - start;
        } finally {
            connection.close();
        }
    }

    @Override
    public OptionalLong timeFirstRead(String servers, String topic, String key, byte[] expected) throws IOException {
        long start = System.nanoTime();
        ClientConfigurationData config = new ClientConfigurationData();
        config.setServiceUrl(servers);
        PulsarConnection connection = new PulsarConnection(config, bytes -> {}, null);
        try (TableView<byte[]> view = connection
                .client
                .newTableView(Schema.BYTES)
                .topic("persistent://public/default/" + topic)
                .create()) {
            if (!Arrays.equals(view.get(key), expected)) {
                throw new IOException("Pulsar's view lacks the key; the topic must retain its messages");
            }
            return OptionalLong.of(System.nanoTime() - start);
        } finally {
            connection.close();
        }
    }
}
