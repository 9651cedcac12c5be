package dev.sluice.kafka;

import dev.sluice.forward.Uplink;
import dev.sluice.kafka.listener.Topology;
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

/** The two stock clients of one connection. The admin client only asks questions, and fences old transactions. */
final class Clients {
    final KafkaProducer<byte[], byte[]> producer;
    final Admin admin;
    final Questions<String, TopicDescription> descriptions;
    final Questions<ConfigResource, Config> configs;

    private final Uplink uplink;
    private final Metric bytesWritten;
    private final Metric batchSplits;
    private final AtomicBoolean stopped = new AtomicBoolean();
    private long bytesReported;

    Clients(Uplink uplink, @Nullable String transactionalId) throws IOException {
        this.uplink = uplink;
        Map<String, Object> config = new HashMap<>(ClientSettings.producer(uplink.settings(), uplink.agentName()));
        if (transactionalId != null) {
            config.put("transactional.id", transactionalId);
        }
        producer = new KafkaProducer<>(config, new ByteArraySerializer(), new ByteArraySerializer());
        try {
            bytesWritten = metric("outgoing-byte-total");
            batchSplits = metric("batch-split-total");
            admin = Admin.create(ClientSettings.admin(config));
        } catch (RuntimeException e) {
            producer.close(Duration.ZERO);
            throw e;
        }
        descriptions = new Questions<>(topics -> admin.describeTopics(topics).topicNameValues());
        configs = new Questions<>(topics -> admin.describeConfigs(topics).values());
    }

    /**
     * The number of partitions, if the producer knows it. If not, it starts finding out, which creates the topic where
     * the broker does that. The producer has no such call that does not block, so its wait is interrupted beforehand.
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
        return broker != null && Topology.rack(uplink.run()).equals(broker.rack());
    }

    synchronized void reportWireBytes() {
        long total = ((Number) bytesWritten.metricValue()).longValue();
        uplink.wrote(total - bytesReported);
        bytesReported = total;
    }

    long batchSplits() {
        return ((Number) batchSplits.metricValue()).longValue();
    }

    /** Drops whatever is queued. The producer allows this even from its own callbacks. */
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
