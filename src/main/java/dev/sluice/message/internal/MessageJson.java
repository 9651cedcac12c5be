package dev.sluice.message.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.io.SerializedString;
import dev.sluice.message.Header;
import dev.sluice.message.KeyValue;
import dev.sluice.message.KeyValueEncodingType;
import dev.sluice.message.Message;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.text.SluiceHeaders;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * Converts a message to JSON: the fields that {@link JsonMessageReader} reads, and those that only a stored message
 * has.
 */
public final class MessageJson {
    private MessageJson() {}

    /** The fields of a message in JSON, with their names encoded once. */
    enum Field {
        POSITION("position"),
        ID("id"),
        KEY("key"),
        VALUE("value"),
        KEY_VALUE("keyValue"),
        KEY_VALUE_KEY("keyValueKey"),
        ORDERING_KEY("orderingKey"),
        PROPERTIES("properties"),
        HEADERS("headers"),
        EVENT_TIME("eventTime"),
        DELIVER_AT("deliverAt"),
        DELIVER_AFTER("deliverAfter"),
        PRODUCER("producer"),
        SEQUENCE_ID("sequenceId"),
        CLUSTERS("clusters"),
        ENCRYPTED("encrypted"),
        DISABLE_REPLICATION("disableReplication"),
        PUBLISH_TIME("publishTime"),
        LOCAL_ID("localId"),
        PENDING("pending");

        @SuppressWarnings("ImmutableEnumChecker") // It only caches its encodings.
        final SerializedString encoded;

        Field(String name) {
            encoded = new SerializedString(name);
        }

        String jsonName() {
            return encoded.getValue();
        }
    }

    /** Takes the fields of a message, in their order. */
    interface Output {
        /** Takes what {@link Json#put} does. */
        void put(Field field, @Nullable Object value);

        void putNumber(Field field, long number);

        void putId(Field field, long runId, long position);

        /** Does as {@link Json#putBytes}. */
        void putBytes(Field field, ByteBuffer bytes);
    }

    private record ObjectOutput(Json object) implements Output {
        @Override
        public void put(Field field, @Nullable Object value) {
            object.put(field.jsonName(), value);
        }

        @Override
        public void putNumber(Field field, long number) {
            put(field, number);
        }

        @Override
        public void putId(Field field, long runId, long position) {
            put(field, new LocalId(runId, position).toString());
        }

        @Override
        public void putBytes(Field field, ByteBuffer bytes) {
            object.putBuffer(field.jsonName(), bytes);
        }
    }

    public static Json of(StoredMessage message) {
        Json object = new Json();
        writeStored(message, foreignId(message), new ObjectOutput(object));
        return object;
    }

    /** As {@link #of}, with the id from which a reader resumes, if that differs from the message's id upstream. */
    public static Json ofLogEntry(StoredMessage message) {
        Json object = new Json();
        writeLogEntry(message, new ObjectOutput(object));
        return object;
    }

    public static Json addFields(Message message, Json object) {
        writeFields(message, new ObjectOutput(object));
        return object;
    }

    static void writeLogEntry(StoredMessage message, Output out) {
        String foreignId = foreignId(message);
        writeStored(message, foreignId, out);
        if (foreignId != null) {
            out.putId(Field.LOCAL_ID, message.getRunId(), message.getPosition());
        }
    }

    /** Returns the message's id if a header has given it another one than its local id. */
    private static @Nullable String foreignId(StoredMessage message) {
        for (Header header : message.getHeaders()) {
            if (header.name().equals(SluiceHeaders.ID)) {
                String id = message.getId();
                return id.equals(LocalId.of(message).toString()) ? null : id;
            }
        }
        return null;
    }

    private static void writeStored(StoredMessage message, @Nullable String foreignId, Output out) {
        out.putNumber(Field.POSITION, message.getPosition());
        if (foreignId == null) {
            out.putId(Field.ID, message.getRunId(), message.getPosition());
        } else {
            out.put(Field.ID, foreignId);
        }
        writeFields(message, out);
        out.putNumber(Field.PUBLISH_TIME, message.getPublishTime());
    }

    private static void writeFields(Message message, Output out) {
        putIfSet(out, Field.KEY, message.getKeyBytes());
        KeyValue pair = message.getKeyValue();
        if (pair == null && message.size() > 0) {
            out.putBytes(Field.VALUE, MessageCodec.valueView(message));
        } else {
            byte[] value = pair == null ? message.getData() : pair.getValue();
            out.put(Field.VALUE, value == null ? Json.NULL : null);
            putIfSet(out, Field.VALUE, value);
        }
        KeyValueEncodingType encoding = message.getKeyValueEncodingType();
        if (pair != null && encoding != null) {
            out.put(Field.KEY_VALUE, encoding.name().toLowerCase(Locale.ROOT));
            putIfSet(out, Field.KEY_VALUE_KEY, pair.getKey());
        }
        putIfSet(out, Field.ORDERING_KEY, message.getOrderingKey());
        if (!message.getHeaders().isEmpty()) {
            addHeaders(message.getHeaders(), out);
        }
        putIfSet(out, Field.EVENT_TIME, message.getEventTime());
        putIfSet(out, Field.DELIVER_AT, message.getDeliverAt());
        out.put(
                Field.DELIVER_AFTER,
                message.getDeliverAfterMillis() == Message.UNSET ? null : message.getDeliverAfterMillis() + "ms");
        out.put(Field.PRODUCER, message.getProducerName());
        putIfSet(out, Field.SEQUENCE_ID, message.getSequenceId());
        out.put(Field.CLUSTERS, message.getReplicationClusters().isEmpty() ? null : message.getReplicationClusters());
        out.put(Field.ENCRYPTED, message.isEncrypted() ? true : null);
        out.put(Field.DISABLE_REPLICATION, message.isReplicationDisabled() ? true : null);
    }

    /** Adds the headers as properties and, if a name repeats or a value is not text, also as an exact list. */
    private static void addHeaders(List<Header> headers, Output out) {
        Json properties = new Json();
        boolean allText = true;
        for (Header header : headers) {
            String text = header.text();
            properties.putNullable(header.name(), text);
            // Only a text with a replacement character can have come from bytes that are not UTF-8.
            allText &=
                    text == null || text.indexOf('\uFFFD') < 0 || Arrays.equals(text.getBytes(UTF_8), header.bytes());
        }
        out.put(Field.PROPERTIES, properties);
        if (!allText || properties.names().size() < headers.size()) {
            out.put(
                    Field.HEADERS,
                    headers.stream()
                            .map(header -> new Json().put("name", header.name()).putBytes("value", header.bytes()))
                            .toList());
        }
    }

    private static void putIfSet(Output out, Field field, byte @Nullable [] bytes) {
        if (bytes != null) {
            out.putBytes(field, ByteBuffer.wrap(bytes));
        }
    }

    private static void putIfSet(Output out, Field field, long number) {
        if (number != Message.UNSET) {
            out.putNumber(field, number);
        }
    }
}
