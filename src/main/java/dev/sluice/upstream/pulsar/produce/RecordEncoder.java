package dev.sluice.upstream.pulsar.produce;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Utf8;
import dev.sluice.message.KeyValueEncodingType;
import dev.sluice.message.Message;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.message.internal.MessageView;
import dev.sluice.message.internal.text.SluiceHeaders;
import dev.sluice.message.internal.text.Text;
import dev.sluice.upstream.OutboundCursor;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * Writes stored messages as the records of a Pulsar batch. A record is the size of its metadata in four bytes, the
 * Protobuf message {@code SingleMessageMetadata}, and the payload. The bytes are the same as the stock producer's. Not
 * thread-safe.
 */
final class RecordEncoder {
    // Protobuf's tags: the field's number, and 0 for a varint or 2 for bytes with a length.
    private static final int PROPERTY = 1 << 3 | 2;
    private static final int PARTITION_KEY = 2 << 3 | 2;
    private static final int PAYLOAD_SIZE = 3 << 3;
    private static final int EVENT_TIME = 5 << 3;
    private static final int PARTITION_KEY_IS_BASE64 = 6 << 3;
    private static final int ORDERING_KEY = 7 << 3 | 2;
    private static final int SEQUENCE_ID = 8 << 3;
    private static final int NULL_VALUE = 9 << 3;
    private static final int NULL_PARTITION_KEY = 10 << 3;
    private static final int PROPERTY_NAME = 1 << 3 | 2;
    private static final int PROPERTY_VALUE = 2 << 3 | 2;

    private static final byte[] ID_NAME = SluiceHeaders.bytes(SluiceHeaders.ID);
    private static final byte[] PRODUCER_NAME = SluiceHeaders.bytes(SluiceHeaders.PRODUCER);
    private static final byte[] SEQUENCE_ID_NAME = SluiceHeaders.bytes(SluiceHeaders.SEQUENCE_ID);
    private static final byte[] ENCRYPTED_PROPERTY = encodeProperty(SluiceHeaders.ENCRYPTED, "true");

    private final byte[] sourceProperty;
    private final byte[] digits = new byte[19];
    private int[] nameHashes = {};

    RecordEncoder(String agentName) {
        sourceProperty = encodeProperty(SluiceHeaders.SOURCE, agentName);
    }

    /** Writes the cursor's current message, whose key has been read into {@code key}. */
    void write(OutboundCursor cursor, PartitionKey key, ByteWriter out) {
        MessageView message = cursor.message();
        MessageView.Span value = message.value();
        int start = out.size();
        out.fixed(0, Integer.BYTES);
        writeProperties(cursor, out);
        if (key.isPresent()) {
            key.writeTo(out.varint(PARTITION_KEY));
        }
        out.varint(PAYLOAD_SIZE).varint(Math.max(0, value.length()));
        if (cursor.eventTime() > 0) {
            out.varint(EVENT_TIME).varint(cursor.eventTime());
        }
        if (key.isPresent()) {
            out.varint(PARTITION_KEY_IS_BASE64).varint(key.isBase64() ? 1 : 0);
        }
        MessageView.Span orderingKey = message.orderingKey();
        if (orderingKey.isPresent()) {
            out.varint(ORDERING_KEY)
                    .varint(orderingKey.length())
                    .raw(message.array(), orderingKey.offset(), orderingKey.length());
        }
        out.varint(SEQUENCE_ID).varint(cursor.position());
        if (!value.isPresent()) {
            out.varint(NULL_VALUE).varint(1);
        }
        if (!key.isPresent() && message.keyValueEncoding() == KeyValueEncodingType.SEPARATED) {
            out.varint(NULL_PARTITION_KEY).varint(1);
        }
        int end = out.size();
        out.truncate(start);
        out.fixed(end - start - Integer.BYTES, Integer.BYTES).truncate(end);
        if (value.isPresent()) {
            out.raw(message.array(), value.offset(), value.length());
        }
    }

    private void writeProperties(OutboundCursor cursor, ByteWriter out) {
        MessageView message = cursor.message();
        boolean relayed = message.headerCount() > 0 && writeHeaders(message, out);
        if (message.producer().isPresent()) {
            writeProperty(
                    PRODUCER_NAME,
                    message.array(),
                    message.producer().offset(),
                    message.producer().length(),
                    out);
        }
        if (message.sequenceId() != Message.UNSET) {
            int first = formatDigits(message.sequenceId());
            writeProperty(SEQUENCE_ID_NAME, digits, first, digits.length - first, out);
        }
        if (message.isEncrypted()) {
            out.raw(ENCRYPTED_PROPERTY);
        }
        // A relayed message keeps the first agent's id and source, so that a duplicate from any hop has the same id.
        if (!relayed) {
            writeProperty(ID_NAME, cursor.idBuffer(), 0, cursor.formatId(), out);
            out.raw(sourceProperty);
        }
    }

    /** Writes the message's own headers, and returns whether one of them is another agent's id. */
    private boolean writeHeaders(MessageView message, ByteWriter out) {
        MessageView.Span name = message.headerName();
        MessageView.Span value = message.headerValue();
        byte[] array = message.array();
        int start = out.size();
        boolean relayed = false;
        if (nameHashes.length < message.headerCount()) {
            nameHashes = new int[message.headerCount()];
        }
        message.rewindHeaders();
        for (int i = 0; i < message.headerCount(); i++) {
            message.nextHeader();
            if (mayRepeatName(message, i) || !isText(array, name) || !isText(array, value)) {
                out.truncate(start);
                return writeConvertedHeaders(message, out);
            }
            relayed |= message.equals(name, ID_NAME);
            beginProperty(name.length(), value.length(), out).raw(array, name.offset(), name.length());
            endProperty(array, value.offset(), value.length(), out);
        }
        return relayed;
    }

    /** Records the current header's name, and returns false if it certainly differs from all before it. */
    private boolean mayRepeatName(MessageView message, int index) {
        MessageView.Span name = message.headerName();
        int hash = 0;
        for (int i = name.offset(); i < name.offset() + name.length(); i++) {
            hash = 257 * hash + message.array()[i];
        }
        nameHashes[index] = hash;
        for (int i = 0; i < index; i++) {
            if (nameHashes[i] == hash) {
                return true;
            }
        }
        return false;
    }

    private static boolean isText(byte[] array, MessageView.Span field) {
        return field.isPresent() && Utf8.isWellFormed(array, field.offset(), field.length());
    }

    /**
     * Pulsar's properties are a map of text: a name's last value counts, null becomes empty, and other bytes base64.
     */
    private static boolean writeConvertedHeaders(MessageView message, ByteWriter out) {
        Map<String, String> properties = new LinkedHashMap<>();
        message.rewindHeaders();
        for (int i = 0; i < message.headerCount(); i++) {
            message.nextHeader();
            byte[] value = message.copy(message.headerValue());
            String text = value == null ? "" : Text.decode(value);
            properties.put(
                    new String(
                            message.array(),
                            message.headerName().offset(),
                            message.headerName().length(),
                            UTF_8),
                    text != null ? text : Base64.getEncoder().encodeToString(value));
        }
        properties.forEach((name, value) -> out.raw(encodeProperty(name, value)));
        return properties.containsKey(SluiceHeaders.ID);
    }

    /** Writes the number to the end of {@link #digits}, and returns the index of its first digit. */
    private int formatDigits(long number) {
        int first = digits.length;
        long rest = number;
        do {
            digits[--first] = (byte) ('0' + rest % 10);
            rest /= 10;
        } while (rest > 0);
        return first;
    }

    private static byte[] encodeProperty(String name, String value) {
        ByteWriter out = new ByteWriter();
        byte[] bytes = value.getBytes(UTF_8);
        writeProperty(name.getBytes(UTF_8), bytes, 0, bytes.length, out);
        return out.toArray();
    }

    private static void writeProperty(byte[] name, byte[] value, int offset, int length, ByteWriter out) {
        beginProperty(name.length, length, out).raw(name);
        endProperty(value, offset, length, out);
    }

    /** Writes all that comes before the bytes of a property's name. */
    private static ByteWriter beginProperty(int nameLength, int valueLength, ByteWriter out) {
        return out.varint(PROPERTY)
                .varint(fieldBytes(nameLength) + fieldBytes(valueLength))
                .varint(PROPERTY_NAME)
                .varint(nameLength);
    }

    private static void endProperty(byte[] value, int offset, int length, ByteWriter out) {
        out.varint(PROPERTY_VALUE).varint(length).raw(value, offset, length);
    }

    /** Returns the size of a tag, a length and that many bytes. */
    private static int fieldBytes(int length) {
        int lengthBits = Integer.SIZE - Integer.numberOfLeadingZeros(length | 1);
        return 1 + (lengthBits + 6) / 7 + length;
    }
}
