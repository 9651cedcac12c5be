package dev.sluice.nativeimage;

import com.oracle.svm.core.annotate.Substitute;
import com.oracle.svm.core.annotate.TargetClass;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.internals.ProducerBatch;
import org.apache.kafka.clients.producer.internals.Sender;
import org.apache.kafka.common.serialization.Deserializer;

/** Excludes unused parts of the Kafka client from the native binary. */
final class KafkaExclusions {
    private KafkaExclusions() {}

    /** A mirror joins no group, and uses the classic consumer. */
    @TargetClass(className = "org.apache.kafka.clients.consumer.internals.AsyncKafkaConsumer")
    static final class NewerConsumer<K, V> {
        @Substitute
        @SuppressWarnings("UnusedVariable") // The parameters select the constructor.
        NewerConsumer(ConsumerConfig config, Deserializer<K> keys, Deserializer<V> values, Optional<?> streams) {
            throw new UnsupportedOperationException("this part of the Kafka client is not in the binary");
        }
    }

    /** The producer would keep nine meters for each topic, which nobody reads. No setting turns them off. */
    @TargetClass(value = Sender.class, innerClass = "SenderMetrics")
    static final class TopicMeters {
        @Substitute
        public void updateProduceRequestMetrics(Map<Integer, List<ProducerBatch>> batches) {}
    }
}
