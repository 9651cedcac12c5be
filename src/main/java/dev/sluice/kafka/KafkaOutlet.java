package dev.sluice.kafka;

import dev.sluice.config.ClusterSettings;
import dev.sluice.forward.Fault;
import dev.sluice.forward.Outlet;
import dev.sluice.forward.Stamps;
import dev.sluice.forward.Uplink;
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

/** A plain producer, outside any transaction. */
public final class KafkaOutlet implements Outlet {
    private final Uplink uplink;
    private final KafkaProducer<byte[], byte[]> producer;

    public KafkaOutlet(Uplink uplink) {
        this.uplink = uplink;
        try {
            Map<String, Object> config = new HashMap<>(ClientSettings.producer(uplink.settings(), uplink.agentName()));
            config.put("max.block.ms", uplink.settings().requestTimeoutMillis());
            config.put("batch.size", 0);
            producer = new KafkaProducer<>(config, new ByteArraySerializer(), new ByteArraySerializer());
        } catch (IOException | KafkaException e) {
            throw Faults.explain(e, Fault.Scope.LINK);
        }
    }

    @Override
    public void publish(byte[] report) throws InterruptedException, TimeoutException {
        ClusterSettings cluster = uplink.settings();
        String topic = cluster.upstreamTopic(ClusterSettings.STATUS);
        try {
            producer.send(new ProducerRecord<>(topic, Stamps.bytes(uplink.agentName()), report))
                    .get(cluster.requestTimeoutMillis(), TimeUnit.MILLISECONDS);
        } catch (ExecutionException | KafkaException e) {
            // With no cause, the producer's "topic not present in metadata" only means that nobody answered.
            if (e.getCause() instanceof org.apache.kafka.common.errors.TimeoutException late
                    && late.getCause() == null) {
                throw new TimeoutException();
            }
            throw Faults.explain(e, Fault.Scope.LINK);
        }
    }

    @Override
    public void close() {
        producer.close(Duration.ZERO);
    }
}
