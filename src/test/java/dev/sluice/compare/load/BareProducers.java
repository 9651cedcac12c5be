package dev.sluice.compare.load;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.internal.text.SluiceHeaders;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.pulsar.client.api.CompressionType;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.PulsarClient;
import org.apache.pulsar.client.api.TypedMessageBuilder;

/**
 * The brokers' stock producers in a plain loop, tuned for throughput, as baselines for a drain. They read no store. If
 * {@code stamped}, each message has the two headers that the agent adds.
 */
public final class BareProducers {
    private static final String SOURCE = "edge";
    private static final byte[] SOURCE_BYTES = SluiceHeaders.bytes(SOURCE);
    private static final int BATCH_BYTES = 256 << 10;

    /** About as many messages as the agent's default window holds. */
    private static final int IN_FLIGHT = 40_000;

    private static final Map<String, Object> KAFKA_SETTINGS = Map.ofEntries(
            Map.entry("acks", "all"),
            Map.entry("enable.idempotence", true),
            Map.entry("max.in.flight.requests.per.connection", 5),
            Map.entry("compression.type", "zstd"),
            Map.entry("compression.zstd.level", 1),
            Map.entry("batch.size", BATCH_BYTES),
            Map.entry("linger.ms", 2),
            Map.entry("buffer.memory", 18 << 20),
            Map.entry("max.request.size", 18 << 20),
            Map.entry("send.buffer.bytes", -1),
            Map.entry("partitioner.adaptive.partitioning.enable", false),
            Map.entry("enable.metrics.push", false),
            Map.entry("metric.reporters", ""));

    private BareProducers() {}

    public static Load kafka(String servers, Workload workload, boolean stamped) {
        String topic = workload.upstreamTopics().get(0);
        var producer = StockProducer.open(servers, KAFKA_SETTINGS);
        producer.partitionsFor(topic);
        Load load = () -> {
            Future<?> last = CompletableFuture.completedFuture(null);
            Future<?> halfWay = last;
            for (int i = 0; i < workload.messages; i++) {
                byte[] key = workload.keys > 0 ? workload.key(i).getBytes(UTF_8) : null;
                ProducerRecord<byte[], byte[]> record = new ProducerRecord<>(topic, key, workload.value(i));
                if (stamped) {
                    stamp(record, i);
                }
                last = producer.send(record);
                // The client's buffer counts compressed bytes, so it does not limit the records on the heap.
                if (i % (IN_FLIGHT / 2) == 0) {
                    halfWay.get();
                    halfWay = last;
                }
            }
            producer.flush();
            last.get();
        };
        return load.closing(producer);
    }

    public static Load pulsar(PulsarClient client, Workload workload, boolean stamped) throws IOException {
        Producer<byte[]> producer = client.newProducer()
                .topic(workload.upstreamTopics().get(0))
                .compressionType(CompressionType.ZSTD)
                .enableBatching(true)
                .batchingMaxMessages(Integer.MAX_VALUE)
                .batchingMaxBytes(BATCH_BYTES)
                .batchingMaxPublishDelay(5, TimeUnit.MILLISECONDS)
                .maxPendingMessages(IN_FLIGHT)
                .blockIfQueueFull(true)
                .sendTimeout(2, TimeUnit.MINUTES)
                .create();
        Load load = () -> {
            for (int i = 0; i < workload.messages; i++) {
                TypedMessageBuilder<byte[]> message = producer.newMessage().value(workload.value(i));
                if (workload.keys > 0) {
                    message.key(workload.key(i));
                }
                if (stamped) {
                    message.property(SluiceHeaders.ID, id(i)).property(SluiceHeaders.SOURCE, SOURCE);
                }
                var unused = message.sendAsync();
            }
            producer.flush();
        };
        return load.closing(producer);
    }

    static void stamp(ProducerRecord<byte[], byte[]> record, int index) {
        record.headers().add(SluiceHeaders.ID, SluiceHeaders.bytes(id(index))).add(SluiceHeaders.SOURCE, SOURCE_BYTES);
    }

    private static String id(int index) {
        return "0123456789abcdef-" + index;
    }
}
