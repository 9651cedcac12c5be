package dev.sluice.message.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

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

    /** Takes the fields of a message, in their order. */
    interface Output {
        /** Takes what {@link Json#put} does. */
        void put(MessageField field, @Nullable Object value);

        void putNumber(MessageField field, long number);

        void putId(MessageField field, long runId, long position);

        /** Does as {@link Json#putBytes}. */
        void putBytes(MessageField field, ByteBuffer bytes);
    }

    private record ObjectOutput(Json object) implements Output {
        @Override
        public void put(MessageField field, @Nullable Object value) {
            object.put(field.jsonName(), value);
        }

        @Override
        public void putNumber(MessageField field, long number) {
            put(field, number);
        }

        @Override
        public void putId(MessageField field, long runId, long position) {
            put(field, new LocalId(runId, position).toString());
        }

        @Override
        public void putBytes(MessageField field, ByteBuffer bytes) {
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
            out.putId(MessageField.LOCAL_ID, message.getRunId(), message.getPosition());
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
        out.putNumber(MessageField.POSITION, message.getPosition());
        if (foreignId == null) {
            out.putId(MessageField.ID, message.getRunId(), message.getPosition());
        } else {
            out.put(MessageField.ID, foreignId);
        }
        writeFields(message, out);
        out.putNumber(MessageField.PUBLISH_TIME, message.getPublishTime());
    }

    private static void writeFields(Message message, Output out) {
        putIfSet(out, MessageField.KEY, message.getKeyBytes());
        KeyValue pair = message.getKeyValue();
        if (pair == null && message.size() > 0) {
            out.putBytes(MessageField.VALUE, MessageCodec.valueView(message));
        } else {
            byte[] value = pair == null ? message.getData() : pair.getValue();
            out.put(MessageField.VALUE, value == null ? Json.NULL : null);
            putIfSet(out, MessageField.VALUE, value);
        }
        KeyValueEncodingType encoding = message.getKeyValueEncodingType();
        if (pair != null && encoding != null) {
            out.put(MessageField.KEY_VALUE, encoding.name().toLowerCase(Locale.ROOT));
            putIfSet(out, MessageField.KEY_VALUE_KEY, pair.getKey());
        }
        putIfSet(out, MessageField.ORDERING_KEY, message.getOrderingKey());
        if (!message.getHeaders().isEmpty()) {
            addHeaders(message.getHeaders(), out);
        }
        putIfSet(out, MessageField.EVENT_TIME, message.getEventTime());
        putIfSet(out, MessageField.DELIVER_AT, message.getDeliverAt());
        out.put(
                MessageField.DELIVER_AFTER,
                message.getDeliverAfterMillis() == Message.UNSET ? null : message.getDeliverAfterMillis() + "ms");
        out.put(MessageField.PRODUCER, message.getProducerName());
        putIfSet(out, MessageField.SEQUENCE_ID, message.getSequenceId());
        out.put(
                MessageField.CLUSTERS,
                message.getReplicationClusters().isEmpty() ? null : message.getReplicationClusters());
        out.put(MessageField.ENCRYPTED, message.isEncrypted() ? true : null);
        out.put(MessageField.DISABLE_REPLICATION, message.isReplicationDisabled() ? true : null);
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
        out.put(MessageField.PROPERTIES, properties);
        if (!allText || properties.names().size() < headers.size()) {
            out.put(
                    MessageField.HEADERS,
                    headers.stream()
                            .map(header -> new Json().put("name", header.name()).putBytes("value", header.bytes()))
                            .toList());
        }
    }

    private static void putIfSet(Output out, MessageField field, byte @Nullable [] bytes) {
        if (bytes != null) {
            out.putBytes(field, ByteBuffer.wrap(bytes));
        }
    }

    private static void putIfSet(Output out, MessageField field, long number) {
        if (number != Message.UNSET) {
            out.putNumber(field, number);
        }
    }
}
