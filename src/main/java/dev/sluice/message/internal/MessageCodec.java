package dev.sluice.message.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.Header;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.KeyValueEncodingType;
import dev.sluice.message.Message;
import dev.sluice.message.MessageFields;
import dev.sluice.message.Placement;
import dev.sluice.message.StoredMessage;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The binary encoding of a message: a varint with one bit for each field that is present, then those fields in the
 * order of their bits. Messages do not refer to each other, so encoded messages can simply be concatenated.
 *
 * <p>A reader refuses a bit that it does not know.
 *
 * <p>The codec extends {@link MessageFields} for access to a message's bytes without a copy. An instance is the builder
 * into which consecutive messages are decoded.
 */
public final class MessageCodec extends MessageFields<MessageCodec> {
    static final int VALUE = 1;
    static final int KEY = 1 << 1;
    static final int EVENT_TIME = 1 << 2;
    static final int HEADERS = 1 << 3;
    static final int SEQUENCE_ID = 1 << 4;
    static final int PRODUCER = 1 << 5;
    static final int CLUSTERS = 1 << 6;
    static final int REPLICATION_DISABLED = 1 << 7;
    static final int ORDERING_KEY = 1 << 8;
    static final int DELIVER_AT = 1 << 9;
    static final int DELIVER_AFTER = 1 << 10;
    static final int INLINE = 1 << 11;
    static final int SEPARATED = 1 << 12;
    static final int PARTITION = 1 << 13;
    static final int KEY_HASH = 1 << 14;
    static final int ENCRYPTED = 1 << 15;
    private static final long KNOWN_FLAGS = (1 << 16) - 1;
    private static final List<Placement.Hash> HASHES = List.of(Placement.Hash.values());

    private MessageCodec() {}

    public static void write(Message message, ByteWriter out) {
        out.varint(flags(message));
        ByteBuffer value = valueOf(message);
        if (value != null) {
            out.sized(value);
        }
        writeIfSet(keyOf(message), out);
        writeIfSet(eventTimeOf(message), out);
        if (!message.getHeaders().isEmpty()) {
            out.list(message.getHeaders(), header -> writeHeader(header, out));
        }
        writeIfSet(message.getSequenceId(), out);
        if (message.getProducerName() != null) {
            out.text(message.getProducerName());
        }
        if (!message.getReplicationClusters().isEmpty()) {
            out.list(message.getReplicationClusters(), out::text);
        }
        writeIfSet(orderingKeyOf(message), out);
        writeIfSet(message.getDeliverAt(), out);
        writeIfSet(message.getDeliverAfterMillis(), out);
        if (message.getPlacement() instanceof Placement.Partition partition) {
            out.varint(partition.index());
        } else if (message.getPlacement() instanceof Placement.Hash hash) {
            out.varint(hash.ordinal());
        }
    }

    /** Returns the value of a message that has one, without a copy. The bytes must not be changed. */
    public static ByteBuffer valueView(Message message) {
        return Objects.requireNonNull(valueOf(message)).duplicate();
    }

    /** Returns whether the message has an event time of its own, and does not fall back to its publish time. */
    public static boolean hasEventTime(Message message) {
        return eventTimeOf(message) != Message.UNSET;
    }

    /** Returns whether the message names a time or a delay for its delivery, even one that has passed. */
    public static boolean hasDelay(Message message) {
        return message.getDeliverAt() != Message.UNSET || message.getDeliverAfterMillis() != Message.UNSET;
    }

    /** Returns the size of the fields that can be large: the value, the keys and the headers. */
    public static long variableBytes(Message message) {
        long bytes = message.size() + lengthOf(keyOf(message)) + lengthOf(orderingKeyOf(message));
        for (Header header : message.getHeaders()) {
            bytes += nameOf(header).length + lengthOf(valueOf(header));
        }
        return bytes;
    }

    private static long lengthOf(byte @Nullable [] field) {
        return field == null ? 0 : field.length;
    }

    /** Reads and validates all messages of an untrusted input. The messages share the reader's array. */
    public static void readAll(ByteReader in, Consumer<Message> visitor) {
        MessageCodec decoder = new MessageCodec();
        while (in.hasMore()) {
            decoder.readFields(in);
            visitor.accept(decoder.buildValidated());
        }
    }

    /** Reads a message that the agent has accepted. The message shares the reader's array. */
    public static StoredMessage read(ByteReader in, long runId, long position, long publishTime) {
        return read(in, 1, runId, position, publishTime).get(0);
    }

    /** Reads {@code count} messages that the agent has accepted, at consecutive positions. */
    public static List<StoredMessage> read(ByteReader in, int count, long runId, long firstPosition, long publishTime) {
        List<StoredMessage> messages = new ArrayList<>(count);
        MessageCodec decoder = new MessageCodec();
        for (int i = 0; i < count; i++) {
            decoder.readFields(in);
            messages.add(decoder.buildStored(runId, firstPosition + i, publishTime));
        }
        return messages;
    }

    /** A stored message must stay readable, whatever its times are. */
    @Override
    protected void checkUnit(String field, long epochMillis) {}

    /** Writes a message with its run id, position and publish time. */
    public static void writeStored(StoredMessage message, ByteWriter out) {
        writeStoredHeader(message.getRunId(), message.getPosition(), message.getPublishTime(), out);
        write(message, out);
    }

    /** Writes what {@link #writeStored} puts before the encoded message. */
    public static void writeStoredHeader(long runId, long position, long publishTime, ByteWriter out) {
        out.fixed(runId, Long.BYTES).varint(position).varint(publishTime);
    }

    public static StoredMessage readStored(ByteReader in) {
        return read(in, in.fixed(Long.BYTES), in.varint(), in.varint());
    }

    private static int flags(Message message) {
        return (valueOf(message) != null ? VALUE : 0)
                | (keyOf(message) != null ? KEY : 0)
                | (eventTimeOf(message) != Message.UNSET ? EVENT_TIME : 0)
                | (!message.getHeaders().isEmpty() ? HEADERS : 0)
                | (message.getSequenceId() != Message.UNSET ? SEQUENCE_ID : 0)
                | (message.getProducerName() != null ? PRODUCER : 0)
                | (!message.getReplicationClusters().isEmpty() ? CLUSTERS : 0)
                | (message.isReplicationDisabled() ? REPLICATION_DISABLED : 0)
                | (orderingKeyOf(message) != null ? ORDERING_KEY : 0)
                | (message.getDeliverAt() != Message.UNSET ? DELIVER_AT : 0)
                | (message.getDeliverAfterMillis() != Message.UNSET ? DELIVER_AFTER : 0)
                | (message.getKeyValueEncodingType() == KeyValueEncodingType.INLINE ? INLINE : 0)
                | (message.getKeyValueEncodingType() == KeyValueEncodingType.SEPARATED ? SEPARATED : 0)
                | (message.getPlacement() instanceof Placement.Partition ? PARTITION : 0)
                | (message.getPlacement() instanceof Placement.Hash ? KEY_HASH : 0)
                | (message.isEncrypted() ? ENCRYPTED : 0);
    }

    /** Replaces the builder's fields. The previous message's headers are reused where they are equal. */
    private void readFields(ByteReader in) {
        List<Header> previousHeaders = headers;
        reset();
        long flags = in.varint();
        if ((flags & ~KNOWN_FLAGS) != 0 || (has(flags, INLINE) && has(flags, SEPARATED))) {
            throw ByteReader.damaged("a message has fields that this version does not know");
        }
        value = has(flags, VALUE) ? in.view() : null;
        key = has(flags, KEY) ? in.sized() : null;
        if (has(flags, EVENT_TIME)) {
            eventTime(in.varint());
        }
        if (has(flags, HEADERS)) {
            headers = readHeaders(in, previousHeaders);
        }
        if (has(flags, SEQUENCE_ID)) {
            sequenceId(in.varint());
        }
        producerName = has(flags, PRODUCER) ? in.text() : null;
        if (has(flags, CLUSTERS)) {
            clusters = in.list(MAX_CLUSTERS, in::text);
        }
        replicationDisabled = has(flags, REPLICATION_DISABLED);
        orderingKey = has(flags, ORDERING_KEY) ? in.sized() : null;
        if (has(flags, DELIVER_AT)) {
            deliverAt(in.varint());
        }
        if (has(flags, DELIVER_AFTER)) {
            deliverAfter(in.varint(), TimeUnit.MILLISECONDS);
        }
        if (has(flags, INLINE | SEPARATED)) {
            keyValue = has(flags, INLINE) ? KeyValueEncodingType.INLINE : KeyValueEncodingType.SEPARATED;
        }
        if (has(flags, PARTITION)) {
            placement = new Placement.Partition(in.count());
        }
        if (has(flags, KEY_HASH)) {
            placement = hash(in.count());
        }
        encrypted = has(flags, ENCRYPTED);
    }

    /** Applies the checks of the public setters to the fields that {@link #readFields} has set directly. */
    private Message buildValidated() {
        if (headers.size() > MAX_HEADERS) {
            throw new InvalidMessageException("properties", "a message has at most " + MAX_HEADERS);
        }
        for (Header header : headers) {
            checkHeaderName(header.name());
        }
        if (!clusters.isEmpty()) {
            replicationClusters(clusters);
        }
        // A message that was read back and is sent again must not keep the partition of its old topic.
        placement = null;
        Message message = build();
        if (keyValue == KeyValueEncodingType.INLINE) {
            // Decoding the pair refuses a malformed one.
            var unused = message.getKeyValue();
        }
        return message;
    }

    static Placement.Hash hash(int ordinal) {
        if (ordinal >= HASHES.size()) {
            throw ByteReader.damaged("a message has a key hash that this version does not know");
        }
        return HASHES.get(ordinal);
    }

    private static void writeHeader(Header header, ByteWriter out) {
        byte[] bytes = valueOf(header);
        out.sized(nameOf(header)).varint(bytes == null ? 0 : 1);
        writeIfSet(bytes, out);
    }

    private static List<Header> readHeaders(ByteReader in, List<Header> previousHeaders) {
        Iterator<Header> previous = previousHeaders.iterator();
        return in.list(MAX_STORED_HEADERS, () -> readHeader(in, previous.hasNext() ? previous.next() : null));
    }

    /** Consecutive messages tend to have the same headers, so the result shares what it can with {@code previous}. */
    private static Header readHeader(ByteReader in, @Nullable Header previous) {
        if (previous == null || !in.skipIfSized(nameOf(previous))) {
            String name = in.text();
            return newHeader(name, name.getBytes(UTF_8), in.varint() == 0 ? null : in.sized());
        }
        if (in.varint() == 0) {
            return newHeader(previous.name(), nameOf(previous), null);
        }
        byte[] previousValue = valueOf(previous);
        return previousValue != null && in.skipIfSized(previousValue)
                ? previous
                : newHeader(previous.name(), nameOf(previous), in.sized());
    }

    private static void writeIfSet(byte @Nullable [] bytes, ByteWriter out) {
        if (bytes != null) {
            out.sized(bytes);
        }
    }

    private static void writeIfSet(long number, ByteWriter out) {
        if (number != Message.UNSET) {
            out.varint(number);
        }
    }

    private static boolean has(long flags, int flag) {
        return (flags & flag) != 0;
    }
}
