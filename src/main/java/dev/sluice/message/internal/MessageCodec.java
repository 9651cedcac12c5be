package dev.sluice.message.internal;

import dev.sluice.message.Header;
import dev.sluice.message.KeyValue;
import dev.sluice.message.KeyValueEncodingType;
import dev.sluice.message.Message;
import dev.sluice.message.MessageBuilder;
import dev.sluice.message.MessageFields;
import dev.sluice.message.Placement;
import dev.sluice.message.StoredMessage;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/**
 * The binary encoding of a message: a varint with one bit for each field that is present, then those fields in the
 * order of their bits. Messages do not refer to each other, so encoded messages can simply be concatenated.
 *
 * <p>A reader refuses a bit that it does not know.
 */
public final class MessageCodec {
    private static final int VALUE = 1;
    private static final int KEY = 1 << 1;
    private static final int EVENT_TIME = 1 << 2;
    private static final int HEADERS = 1 << 3;
    private static final int SEQUENCE_ID = 1 << 4;
    private static final int PRODUCER = 1 << 5;
    private static final int CLUSTERS = 1 << 6;
    private static final int REPLICATION_DISABLED = 1 << 7;
    private static final int ORDERING_KEY = 1 << 8;
    private static final int DELIVER_AT = 1 << 9;
    private static final int DELIVER_AFTER = 1 << 10;
    private static final int INLINE = 1 << 11;
    private static final int SEPARATED = 1 << 12;
    private static final int PARTITION = 1 << 13;
    private static final int KEY_HASH = 1 << 14;
    private static final int ENCRYPTED = 1 << 15;
    private static final long KNOWN_FLAGS = (1 << 16) - 1;
    private static final List<Placement.Hash> HASHES = List.of(Placement.Hash.values());

    private MessageCodec() {}

    public static void write(Message message, ByteWriter out) {
        out.varint(flags(message));
        if (message.value != null) {
            out.sized(message.value);
        }
        if (message.key != null) {
            out.sized(message.key);
        }
        writeIfSet(message.eventTime, out);
        if (!message.headers.isEmpty()) {
            out.list(message.headers, header -> header.write(out));
        }
        writeIfSet(message.sequenceId, out);
        if (message.producer != null) {
            out.text(message.producer);
        }
        if (!message.clusters.isEmpty()) {
            out.list(message.clusters, out::text);
        }
        if (message.orderingKey != null) {
            out.sized(message.orderingKey);
        }
        writeIfSet(message.deliverAt, out);
        writeIfSet(message.deliverAfter, out);
        if (message.placement instanceof Placement.Partition partition) {
            out.varint(partition.index());
        } else if (message.placement instanceof Placement.Hash hash) {
            out.varint(hash.ordinal());
        }
    }

    /** Reads and validates all messages of an untrusted input. The messages share the reader's array. */
    public static void readAll(ByteReader in, Consumer<Message> visitor) {
        MessageBuilder fields = new MessageBuilder();
        while (in.hasMore()) {
            visitor.accept(validate(readFields(in, fields)));
        }
    }

    private static Message validate(MessageBuilder fields) {
        for (Header header : fields.headers) {
            Header.checkName(header.name());
        }
        if (!fields.clusters.isEmpty()) {
            fields.replicationClusters(fields.clusters);
        }
        if (fields.keyValue == KeyValueEncodingType.INLINE) {
            KeyValue.decodeInline(fields.value);
        }
        // A message that was read back and is sent again must not keep the partition of its old topic.
        return fields.placement(null).build();
    }

    /** Reads a message that the agent has accepted. The message shares the reader's array. */
    public static StoredMessage read(ByteReader in, long runId, long position, long publishTime) {
        return read(in, 1, runId, position, publishTime).get(0);
    }

    /** Reads {@code count} messages that the agent has accepted, at consecutive positions. */
    public static List<StoredMessage> read(ByteReader in, int count, long runId, long firstPosition, long publishTime) {
        List<StoredMessage> messages = new ArrayList<>(count);
        MessageBuilder fields = new MessageBuilder();
        for (int i = 0; i < count; i++) {
            messages.add(new StoredMessage(readFields(in, fields), runId, firstPosition + i, publishTime));
        }
        return messages;
    }

    /** Writes a message with its run id, position and publish time. */
    public static void writeStored(StoredMessage message, ByteWriter out) {
        out.fixed(message.getRunId(), Long.BYTES).varint(message.getPosition()).varint(message.getPublishTime());
        write(message, out);
    }

    public static StoredMessage readStored(ByteReader in) {
        return read(in, in.fixed(Long.BYTES), in.varint(), in.varint());
    }

    private static int flags(Message message) {
        return (message.value != null ? VALUE : 0)
                | (message.key != null ? KEY : 0)
                | (message.eventTime != Message.UNSET ? EVENT_TIME : 0)
                | (!message.headers.isEmpty() ? HEADERS : 0)
                | (message.sequenceId != Message.UNSET ? SEQUENCE_ID : 0)
                | (message.producer != null ? PRODUCER : 0)
                | (!message.clusters.isEmpty() ? CLUSTERS : 0)
                | (message.replicationDisabled ? REPLICATION_DISABLED : 0)
                | (message.orderingKey != null ? ORDERING_KEY : 0)
                | (message.deliverAt != Message.UNSET ? DELIVER_AT : 0)
                | (message.deliverAfter != Message.UNSET ? DELIVER_AFTER : 0)
                | (message.keyValue == KeyValueEncodingType.INLINE ? INLINE : 0)
                | (message.keyValue == KeyValueEncodingType.SEPARATED ? SEPARATED : 0)
                | (message.placement instanceof Placement.Partition ? PARTITION : 0)
                | (message.placement instanceof Placement.Hash ? KEY_HASH : 0)
                | (message.encrypted ? ENCRYPTED : 0);
    }

    /** Replaces the builder's fields. The previous message's headers are reused where they are equal. */
    private static MessageBuilder readFields(ByteReader in, MessageBuilder fields) {
        List<Header> earlierHeaders = fields.headers;
        fields.reset();
        long flags = in.varint();
        if ((flags & ~KNOWN_FLAGS) != 0 || (has(flags, INLINE) && has(flags, SEPARATED))) {
            throw ByteReader.damaged("a message has fields that this version does not know");
        }
        fields.value = has(flags, VALUE) ? in.view() : null;
        fields.key = has(flags, KEY) ? in.sized() : null;
        if (has(flags, EVENT_TIME)) {
            fields.eventTime(in.varint());
        }
        if (has(flags, HEADERS)) {
            fields.headers = readHeaders(in, earlierHeaders);
        }
        if (has(flags, SEQUENCE_ID)) {
            fields.sequenceId(in.varint());
        }
        fields.producer = has(flags, PRODUCER) ? in.text() : null;
        if (has(flags, CLUSTERS)) {
            fields.clusters = in.list(MessageFields.MAX_CLUSTERS, in::text);
        }
        fields.replicationDisabled = has(flags, REPLICATION_DISABLED);
        fields.orderingKey = has(flags, ORDERING_KEY) ? in.sized() : null;
        if (has(flags, DELIVER_AT)) {
            fields.deliverAt(in.varint());
        }
        if (has(flags, DELIVER_AFTER)) {
            fields.deliverAfter(in.varint(), TimeUnit.MILLISECONDS);
        }
        if (has(flags, INLINE | SEPARATED)) {
            fields.keyValue = has(flags, INLINE) ? KeyValueEncodingType.INLINE : KeyValueEncodingType.SEPARATED;
        }
        if (has(flags, PARTITION)) {
            fields.placement = new Placement.Partition(in.count());
        }
        if (has(flags, KEY_HASH)) {
            fields.placement = hash(in.count());
        }
        fields.encrypted = has(flags, ENCRYPTED);
        return fields;
    }

    private static Placement hash(int ordinal) {
        if (ordinal >= HASHES.size()) {
            throw ByteReader.damaged("a message has a key hash that this version does not know");
        }
        return HASHES.get(ordinal);
    }

    private static List<Header> readHeaders(ByteReader in, List<Header> earlier) {
        Iterator<Header> previous = earlier.iterator();
        return in.list(MessageFields.MAX_HEADERS, () -> Header.read(in, previous.hasNext() ? previous.next() : null));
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
