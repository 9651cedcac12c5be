package dev.sluice.upstream.kafka.produce;

import dev.sluice.kafka.ListenerRack;
import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.kafka.client.KafkaClientConfig;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.OptionalInt;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.Metric;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.jspecify.annotations.Nullable;

/**
 * The producer and the admin client of one session. The admin client only reads metadata and fences old transactions.
 */
final class ProducerClients {
    final KafkaProducer<byte[], byte[]> producer;
    final Admin admin;
    final AdminRequestBatcher<String, TopicDescription> descriptions;
    final AdminRequestBatcher<ConfigResource, Config> configs;

    private final ClusterContext context;
    private final Metric bytesWritten;
    private final Metric batchSplits;
    private final AtomicBoolean stopped = new AtomicBoolean();
    private long bytesReported;

    ProducerClients(ClusterContext context, @Nullable String transactionalId) throws IOException {
        this.context = context;
        Map<String, Object> config = new HashMap<>(KafkaClientConfig.producer(context.settings(), context.agentName()));
        if (transactionalId != null) {
            config.put("transactional.id", transactionalId);
        }
        producer = new KafkaProducer<>(config, new ByteArraySerializer(), new ByteArraySerializer());
        try {
            bytesWritten = metric("outgoing-byte-total");
            batchSplits = metric("batch-split-total");
            admin = Admin.create(KafkaClientConfig.admin(config));
        } catch (RuntimeException e) {
            producer.close(Duration.ZERO);
            throw e;
        }
        descriptions =
                new AdminRequestBatcher<>(topics -> admin.describeTopics(topics).topicNameValues());
        configs = new AdminRequestBatcher<>(
                topics -> admin.describeConfigs(topics).values());
    }

    /**
     * Returns the number of partitions if the producer has the topic's metadata. Otherwise starts fetching the
     * metadata, which creates the topic on a broker with auto-creation. The producer has no non-blocking call for this,
     * so the thread interrupts itself first.
     */
    OptionalInt partitionsIfKnown(String topic) {
        Thread.currentThread().interrupt();
        try {
            return OptionalInt.of(producer.partitionsFor(topic).size());
        } catch (InterruptException e) {
            return OptionalInt.empty();
        } finally {
            Thread.interrupted();
        }
    }

    boolean isThisAgent(@Nullable Node broker) {
        return broker != null && ListenerRack.of(context.runId()).equals(broker.rack());
    }

    synchronized void reportWireBytes() {
        long total = ((Number) bytesWritten.metricValue()).longValue();
        context.recordBytesWritten(total - bytesReported);
        bytesReported = total;
    }

    long batchSplits() {
        return ((Number) batchSplits.metricValue()).longValue();
    }

    /** Drops all queued records. May be called from the producer's own callbacks. */
    void stopSending() {
        if (!stopped.getAndSet(true)) {
            producer.close(Duration.ZERO);
        }
    }

    void close() {
        stopSending();
        admin.close(Duration.ZERO);
        reportWireBytes();
    }

    private Metric metric(String name) {
        return producer.metrics().values().stream()
                .filter(metric -> metric.metricName().name().equals(name)
                        && metric.metricName().group().equals("producer-metrics"))
                .findFirst()
                .orElseThrow();
    }
}
