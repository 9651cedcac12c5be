package dev.sluice.upstream.kafka;

import dev.sluice.config.ClusterSettings;
import dev.sluice.message.internal.SluiceHeaders;
import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.StatusPublisher;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.kafka.client.KafkaClientConfig;
import dev.sluice.upstream.kafka.client.KafkaErrors;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Publishes status reports with a plain producer, outside any transaction. */
final class KafkaStatusPublisher implements StatusPublisher {
    private final ClusterContext context;
    private final KafkaProducer<byte[], byte[]> producer;

    KafkaStatusPublisher(ClusterContext context) {
        this.context = context;
        try {
            Map<String, Object> config =
                    new HashMap<>(KafkaClientConfig.producer(context.settings(), context.agentName()));
            config.put("max.block.ms", context.settings().requestTimeoutMillis());
            config.put("batch.size", 0);
            producer = new KafkaProducer<>(config, new ByteArraySerializer(), new ByteArraySerializer());
        } catch (IOException | KafkaException e) {
            throw KafkaErrors.translate(e, UpstreamException.Scope.LINK);
        }
    }

    @Override
    public void publish(byte[] report) throws InterruptedException, TimeoutException {
        ClusterSettings cluster = context.settings();
        String topic = cluster.upstreamTopic(ClusterSettings.STATUS);
        try {
            producer.send(new ProducerRecord<>(topic, SluiceHeaders.bytes(context.agentName()), report))
                    .get(cluster.requestTimeoutMillis(), TimeUnit.MILLISECONDS);
        } catch (ExecutionException | KafkaException e) {
            // Without a cause, the producer's "topic not present in metadata" only means that no broker answered.
            if (e.getCause() instanceof org.apache.kafka.common.errors.TimeoutException late
                    && late.getCause() == null) {
                throw new TimeoutException();
            }
            throw KafkaErrors.translate(e, UpstreamException.Scope.LINK);
        }
    }

    @Override
    public void close() {
        producer.close(Duration.ZERO);
    }
}
