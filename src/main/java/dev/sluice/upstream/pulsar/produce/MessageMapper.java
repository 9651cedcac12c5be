package dev.sluice.upstream.pulsar.produce;

import dev.sluice.message.Header;
import dev.sluice.message.KeyValueEncodingType;
import dev.sluice.message.Message;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.SluiceHeaders;
import dev.sluice.message.internal.text.Text;
import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.OutboundBatch;
import java.util.Arrays;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.TypedMessageBuilder;
import org.jspecify.annotations.Nullable;

/** Maps a message's fields to a Pulsar message. */
final class MessageMapper {
    /** The protocol's own metadata, and the properties that every message gets. */
    private static final int FRAMING_BYTES = 96;

    private final ClusterContext context;

    MessageMapper(ClusterContext context) {
        this.context = context;
    }

    /** Returns the key as Pulsar stores and hashes it: as text if possible, and otherwise in base64. */
    static @Nullable String partitionKey(Message message) {
        byte[] key = message.getKeyBytes();
        String text = keyAsText(message, key);
        return key == null || text != null ? text : Base64.getEncoder().encodeToString(key);
    }

    private static @Nullable String keyAsText(Message message, byte @Nullable [] key) {
        return key == null || message.getKeyValueEncodingType() == KeyValueEncodingType.SEPARATED
                ? null
                : Text.decode(key);
    }

    /**
     * A Pulsar batch takes its ordering key and replication clusters from its first message, and ignores those of the
     * others.
     */
    static boolean mayShareBatch(Message first, Message other) {
        return first.getReplicationClusters().equals(other.getReplicationClusters())
                && Arrays.equals(first.getOrderingKey(), other.getOrderingKey());
    }

    static long size(Message message) {
        long size =
                FRAMING_BYTES + message.size() + 2 * (length(message.getKeyBytes()) + length(message.getOrderingKey()));
        for (Header header : message.getHeaders()) {
            size += 8 + 3L * header.name().length() + 2 * length(header.bytes());
        }
        return size;
    }

    TypedMessageBuilder<byte[]> build(Producer<byte[]> producer, OutboundBatch.Item item) {
        StoredMessage message = item.message();
        TypedMessageBuilder<byte[]> out =
                producer.newMessage().sequenceId(item.position()).value(message.getData());
        byte[] key = message.getKeyBytes();
        String keyText = keyAsText(message, key);
        if (keyText != null) {
            out.key(keyText);
        } else if (key != null || message.getKeyValueEncodingType() == KeyValueEncodingType.SEPARATED) {
            out.keyBytes(key);
        }
        if (message.hasOrderingKey()) {
            out.orderingKey(message.getOrderingKey());
        }
        if (message.getEventTime() > 0) {
            out.eventTime(message.getEventTime());
        }
        if (!message.getReplicationClusters().isEmpty()) {
            List<String> onward = message.getReplicationClusters().stream()
                    .filter(context.settings().reaches()::contains)
                    .toList();
            if (onward.isEmpty()) {
                out.disableReplication();
            } else {
                out.replicationClusters(onward);
            }
        }
        return addProperties(message, out);
    }

    private TypedMessageBuilder<byte[]> addProperties(StoredMessage message, TypedMessageBuilder<byte[]> out) {
        if (!message.getHeaders().isEmpty()) {
            Map<String, String> properties = new LinkedHashMap<>();
            message.getHeaders().forEach(header -> properties.put(header.name(), asText(header.bytes())));
            out.properties(properties);
        }
        if (message.getProducerName() != null) {
            out.property(SluiceHeaders.PRODUCER, message.getProducerName());
        }
        if (message.getSequenceId() != Message.UNSET) {
            out.property(SluiceHeaders.SEQUENCE_ID, Long.toString(message.getSequenceId()));
        }
        if (message.isEncrypted()) {
            out.property(SluiceHeaders.ENCRYPTED, "true");
        }
        // Keep the first agent's id and source, so that a duplicate from any hop has the same id.
        boolean relayed =
                !message.getHeaders().isEmpty() && message.getProperties().containsKey(SluiceHeaders.ID);
        return relayed
                ? out
                : out.property(SluiceHeaders.ID, message.getId()).property(SluiceHeaders.SOURCE, context.agentName());
    }

    /** Pulsar's properties are text, and never null. */
    private static String asText(byte @Nullable [] bytes) {
        String text = bytes == null ? "" : Text.decode(bytes);
        return text != null ? text : Base64.getEncoder().encodeToString(bytes);
    }

    private static long length(byte @Nullable [] bytes) {
        return bytes == null ? 0 : bytes.length;
    }
}
