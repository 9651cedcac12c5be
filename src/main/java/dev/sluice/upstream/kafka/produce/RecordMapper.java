package dev.sluice.upstream.kafka.produce;

import dev.sluice.kafka.KeyPartitioner;
import dev.sluice.message.KeyValueEncodingType;
import dev.sluice.message.Message;
import dev.sluice.message.Placement;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.SluiceHeaders;
import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.OutboundBatch;
import dev.sluice.upstream.UpstreamException;
import java.util.Locale;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.jspecify.annotations.Nullable;

/** Maps a message to a Kafka record and a partition. */
final class RecordMapper {
    private static final int FRAMING_BYTES = 32;

    private final String topic;
    private final Placement.Hash clusterHash;
    private final Header source;

    RecordMapper(ClusterContext context, String localTopic) {
        this.topic = context.settings().upstreamTopic(localTopic);
        this.clusterHash = Placement.Hash.valueOf(context.settings().keyHash().toUpperCase(Locale.ROOT));
        this.source = new RecordHeader(SluiceHeaders.SOURCE, SluiceHeaders.bytes(context.agentName()));
    }

    String topic() {
        return topic;
    }

    /** Keyless messages go round-robin by their stored ordinal, so that restarts favour no partition. */
    int partition(OutboundBatch.Item item, int partitions) {
        StoredMessage message = item.message();
        if (message.getPlacement() instanceof Placement.Partition chosen) {
            return existing(chosen.index(), partitions);
        }
        if (partitions == 1) {
            return 0;
        }
        Placement.Hash hash = message.getPlacement() instanceof Placement.Hash own ? own : clusterHash;
        byte[] key = message.hasKey() ? message.getKeyBytes() : message.getOrderingKey();
        return key != null && KeyPartitioner.routes(hash, key)
                ? KeyPartitioner.partition(hash, key, partitions)
                : (int) (item.ordinal() % partitions);
    }

    /**
     * Blocks the topic if the partition is missing, because any other partition would separate a key from its later
     * records.
     */
    private static int existing(int partition, int partitions) {
        if (partition >= partitions) {
            throw new UpstreamException(
                    UpstreamException.Scope.TOPIC,
                    "a producer chose partition " + partition + ", and the topic has only " + partitions
                            + "; add partitions to it");
        }
        return partition;
    }

    ProducerRecord<byte[], byte[]> record(
            StoredMessage message, byte @Nullable [] value, int partition, long timestamp) {
        ProducerRecord<byte[], byte[]> record =
                new ProducerRecord<>(topic, partition, timestamp, message.getKeyBytes(), value);
        Headers headers = record.headers();
        if (!message.getHeaders().isEmpty()) {
            message.getHeaders().forEach(header -> headers.add(header.name(), header.bytes()));
        }
        // Keep the first agent's id and source, so that a duplicate from any hop has the same id.
        boolean relayed = !message.getHeaders().isEmpty() && headers.lastHeader(SluiceHeaders.ID) != null;
        if (!relayed) {
            headers.add(SluiceHeaders.ID, message.getIdBytes()).add(source);
        }
        // The ordering-key header of a local Kafka producer was an instruction to this agent, and is not forwarded.
        if (message.hasOrderingKey() && (relayed || message.getPlacement() == null)) {
            headers.add(SluiceHeaders.ORDERING_KEY, message.getOrderingKey());
        }
        String producer = message.getProducerName();
        if (producer != null) {
            headers.add(SluiceHeaders.PRODUCER, SluiceHeaders.bytes(producer));
        }
        if (message.getSequenceId() != Message.UNSET) {
            headers.add(SluiceHeaders.SEQUENCE_ID, SluiceHeaders.bytes(message.getSequenceId()));
        }
        KeyValueEncodingType keyValue = message.getKeyValueEncodingType();
        if (keyValue != null) {
            headers.add(
                    SluiceHeaders.KEY_VALUE, SluiceHeaders.bytes(keyValue.name().toLowerCase(Locale.ROOT)));
        }
        if (message.isEncrypted()) {
            headers.add(SluiceHeaders.ENCRYPTED, SluiceHeaders.bytes(true));
        }
        if (timestamp != message.getEventTime() && headers.lastHeader(SluiceHeaders.EVENT_TIME) == null) {
            headers.add(SluiceHeaders.EVENT_TIME, SluiceHeaders.bytes(message.getEventTime()));
        }
        return record;
    }

    /** Returns an upper bound on the record's size in an uncompressed batch. */
    static long size(ProducerRecord<byte[], byte[]> record) {
        long size = FRAMING_BYTES + length(record.key()) + length(record.value());
        for (Header header : record.headers()) {
            size += 8 + 3L * header.key().length() + length(header.value());
        }
        return size;
    }

    private static long length(byte @Nullable [] bytes) {
        return bytes == null ? 0 : bytes.length;
    }
}
