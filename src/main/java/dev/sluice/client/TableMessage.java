package dev.sluice.client;

import dev.sluice.message.KeyValueEncodingType;
import dev.sluice.message.Placement;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.MessageCodec;
import dev.sluice.message.internal.text.Text;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Base64;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The message of a row, with its payload decrypted, and decoded by the view's schema. Immutable. */
public final class TableMessage<T> {
    private final StoredMessage message;
    private final byte[] data;
    private final Schema<T> schema;

    TableMessage(StoredMessage message, byte[] data, Schema<T> schema) {
        this.message = message;
        this.data = data;
        this.schema = schema;
    }

    /** The key as text or, if it is not UTF-8 or is a separated KeyValue's, in base64. */
    public String getKey() {
        return keyOf(message);
    }

    public T getValue() {
        try {
            return schema.decode(getData());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public byte[] getData() {
        return data.clone();
    }

    public int size() {
        return data.length;
    }

    public Map<String, @Nullable String> getProperties() {
        return message.getProperties();
    }

    public @Nullable String getProperty(String name) {
        return message.getProperty(name);
    }

    /**
     * The event time. As in Pulsar, it is 0 if the message came from a cluster without one. A message that was sent to
     * an agent always has one: by default, the time at which the agent accepted it.
     */
    public long getEventTime() {
        boolean isFromCluster = message.getPlacement() instanceof Placement.Partition;
        return isFromCluster && !MessageCodec.hasEventTime(message) ? 0 : message.getEventTime();
    }

    public long getPublishTime() {
        return message.getPublishTime();
    }

    public @Nullable String getProducerName() {
        return message.getProducerName();
    }

    public long getSequenceId() {
        return message.getSequenceId();
    }

    /** Returns the message as the agent stores it, so an encrypted payload is still encrypted. */
    public StoredMessage getStoredMessage() {
        return message;
    }

    static String keyOf(StoredMessage row) {
        byte[] bytes = Objects.requireNonNull(row.getKeyBytes());
        String text = row.getKeyValueEncodingType() == KeyValueEncodingType.SEPARATED ? null : Text.decode(bytes);
        return text != null ? text : Base64.getEncoder().encodeToString(bytes);
    }
}
