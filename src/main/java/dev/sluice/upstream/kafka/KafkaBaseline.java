package dev.sluice.upstream.kafka;

import dev.sluice.config.ClusterSettings;
import dev.sluice.message.internal.SluiceHeaders;
import dev.sluice.runtime.Throwables;
import dev.sluice.upstream.BareLoad;
import dev.sluice.upstream.Baseline;
import dev.sluice.upstream.kafka.client.KafkaClientConfig;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** The benchmark baseline for the connector: the stock producer in a plain loop. */
final class KafkaBaseline implements Baseline {
    private static final int GIVE_UP_MILLIS = 30_000;

    @Override
    public long timeProducer(ClusterSettings cluster, BareLoad load) throws IOException {
        Map<String, Object> config = KafkaClientConfig.producer(cluster, BareLoad.SOURCE);
        config.putAll(Map.of(
                "max.block.ms",
                GIVE_UP_MILLIS,
                "request.timeout.ms",
                GIVE_UP_MILLIS,
                "delivery.timeout.ms",
                4 * GIVE_UP_MILLIS));
        byte[] source = SluiceHeaders.bytes(BareLoad.SOURCE);
        try (var producer = new KafkaProducer<>(config, new ByteArraySerializer(), new ByteArraySerializer())) {
            Future<?> last = producer.send(
                    new ProducerRecord<>(load.topic(), load.values().apply(0)));
            last.get();
            Future<?> halfWay = last;
            long start = System.nanoTime();
            for (int i = 0; i < load.messages(); i++) {
                ProducerRecord<byte[], byte[]> record =
                        new ProducerRecord<>(load.topic(), load.values().apply(i));
                if (load.stamped()) {
                    record.headers()
                            .add(SluiceHeaders.ID, SluiceHeaders.bytes(BareLoad.id(i)))
                            .add(SluiceHeaders.SOURCE, source);
                }
                last = producer.send(record);
                // Limit the records in flight. The client's buffer counts compressed bytes, so with a slow broker the
                // records would fill the heap.
                if (i % (BareLoad.IN_FLIGHT / 2) == 0) {
                    halfWay.get();
                    halfWay = last;
                }
            }
            producer.flush();
            last.get();
            return System.nanoTime() - start;
        } catch (KafkaException | ExecutionException | InterruptedException e) {
            throw new IOException("the stock producer failed: " + Throwables.rootMessage(e), e);
        }
    }
}
