package dev.sluice.kafka;

import dev.sluice.forward.Fault;
import dev.sluice.forward.Parcel;
import dev.sluice.forward.Stamps;
import dev.sluice.forward.Uplink;
import dev.sluice.message.KeyValueEncodingType;
import dev.sluice.message.Message;
import dev.sluice.message.Placement;
import dev.sluice.message.StoredMessage;
import java.util.Locale;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.jspecify.annotations.Nullable;

/** Where a message lands in a Kafka topic, and where each of its fields does. */
final class Records {
    private static final int FRAMING_BYTES = 32;

    private final String topic;
    private final Placement.Hash clusterHash;
    private final Header source;

    Records(Uplink uplink, String localTopic) {
        this.topic = uplink.settings().upstreamTopic(localTopic);
        this.clusterHash = Placement.Hash.valueOf(uplink.settings().keyHash().toUpperCase(Locale.ROOT));
        this.source = new RecordHeader(Stamps.SOURCE, Stamps.bytes(uplink.agentName()));
    }

    String topic() {
        return topic;
    }

    /** Keyless messages take turns by a count that is stored, so that restarts favour no partition. */
    int partition(Parcel.Item item, int partitions) {
        StoredMessage message = item.message();
        if (message.getPlacement() instanceof Placement.Partition chosen) {
            return existing(chosen.index(), partitions);
        }
        if (partitions == 1) {
            return 0;
        }
        Placement.Hash hash = message.getPlacement() instanceof Placement.Hash own ? own : clusterHash;
        byte[] key = message.hasKey() ? message.getKeyBytes() : message.getOrderingKey();
        return key != null && KeyHash.routes(hash, key)
                ? KeyHash.partition(hash, key, partitions)
                : (int) (item.ordinal() % partitions);
    }

    /** Any other partition would part a key from its later records, so the topic waits. */
    private static int existing(int partition, int partitions) {
        if (partition >= partitions) {
            throw new Fault(
                    Fault.Scope.TOPIC,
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
        // The first agent's stamps stay, so that a duplicate from any hop has the same id.
        boolean relayed = !message.getHeaders().isEmpty() && headers.lastHeader(Stamps.ID) != null;
        if (!relayed) {
            headers.add(Stamps.ID, message.getIdBytes()).add(source);
        }
        // A Kafka producer's own header was an instruction to this agent, and is no part of its record.
        if (message.hasOrderingKey() && (relayed || message.getPlacement() == null)) {
            headers.add(Stamps.ORDERING_KEY, message.getOrderingKey());
        }
        String producer = message.getProducerName();
        if (producer != null) {
            headers.add(Stamps.PRODUCER, Stamps.bytes(producer));
        }
        if (message.getSequenceId() != Message.UNSET) {
            headers.add(Stamps.SEQUENCE_ID, Stamps.bytes(message.getSequenceId()));
        }
        KeyValueEncodingType keyValue = message.getKeyValueEncodingType();
        if (keyValue != null) {
            headers.add(Stamps.KEY_VALUE, Stamps.bytes(keyValue.name().toLowerCase(Locale.ROOT)));
        }
        if (message.isEncrypted()) {
            headers.add(Stamps.ENCRYPTED, Stamps.bytes(true));
        }
        if (timestamp != message.getEventTime() && headers.lastHeader(Stamps.EVENT_TIME) == null) {
            headers.add(Stamps.EVENT_TIME, Stamps.bytes(message.getEventTime()));
        }
        return record;
    }

    /** At least what the record takes in a batch that is not compressed. */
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
