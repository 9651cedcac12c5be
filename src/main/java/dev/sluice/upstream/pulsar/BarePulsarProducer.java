package dev.sluice.upstream.pulsar;

import dev.sluice.config.ClusterSettings;
import dev.sluice.forward.BareLoad;
import dev.sluice.forward.SluiceHeaders;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.TypedMessageBuilder;

/** The benchmark baseline for the connector: the stock producer in a plain loop. */
public final class BarePulsarProducer {

    private BarePulsarProducer() {}

    /** Returns the nanoseconds from the first send on a warm connection to the last ack. */
    public static long time(ClusterSettings cluster, BareLoad load) throws IOException {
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
}
