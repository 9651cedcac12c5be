package dev.sluice.kafka;

import com.oracle.svm.core.annotate.Substitute;
import com.oracle.svm.core.annotate.TargetClass;
import java.util.Optional;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.common.serialization.Deserializer;

/** Leaves the newer kind of consumer out of the native binary. A mirror joins no group, and uses the classic one. */
@TargetClass(className = "org.apache.kafka.clients.consumer.internals.AsyncKafkaConsumer")
final class NativeTrimming<K, V> {
    @Substitute
    @SuppressWarnings("UnusedVariable") // They pick the constructor.
    NativeTrimming(ConsumerConfig config, Deserializer<K> keys, Deserializer<V> values, Optional<?> streams) {
        throw new UnsupportedOperationException("this part of the Kafka client is not in the binary");
    }
}
