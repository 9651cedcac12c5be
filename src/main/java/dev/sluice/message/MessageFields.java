package dev.sluice.message;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.internal.text.EpochUnit;
import dev.sluice.message.internal.text.NameSyntax;
import dev.sluice.message.internal.text.SluiceHeaders;
import dev.sluice.message.internal.text.Text;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The fields of a message under construction, with the rules for each. A setter that is given a bad value throws
 * {@link InvalidMessageException}. Not thread-safe.
 *
 * <p>The protected members are for Sluice's own builders and encodings, and any release may change them.
 *
 * @param <B> the builder that each setter returns
 */
public abstract class MessageFields<B extends MessageFields<B>> {
    public static final int MAX_HEADERS = 1_000;
    public static final int MAX_CLUSTERS = 64;

    /** The largest time or delay: the end of the year 9999. The sum of two such values cannot overflow. */
    public static final long MAX_TIME_MILLIS = 253_402_300_799_999L;

    /** A message that comes from another agent also has that agent's id and name. */
    protected static final int MAX_STORED_HEADERS = MAX_HEADERS + 2;

    private static final ByteBuffer EMPTY = ByteBuffer.allocate(0);

    protected @Nullable ByteBuffer value = EMPTY;
    protected @Nullable KeyValueEncodingType keyValue;
    protected byte @Nullable [] key;
    protected byte @Nullable [] orderingKey;
    protected List<Header> headers = List.of();
    protected long sequenceId = Message.UNSET;
    protected @Nullable String producerName;
    protected List<String> clusters = List.of();
    protected boolean replicationDisabled;
    protected @Nullable Placement placement;
    protected boolean encrypted;
    long eventTime = Message.UNSET;
    long deliverAt = Message.UNSET;
    long deliverAfter = Message.UNSET;

    /** The key of a separated {@link KeyValue}, which becomes the message's key. */
    private byte @Nullable [] separatedKey;

    protected MessageFields() {}

    /** Copies the bytes. Null marks a delete. */
    public B value(byte @Nullable [] bytes) {
        return allocatedValue(bytes == null ? null : ByteBuffer.wrap(bytes.clone()));
    }

    /** Copies part of an array. */
    public B value(byte[] bytes, int offset, int length) {
        return allocatedValue(
                ByteBuffer.allocate(length).put(bytes, offset, length).flip());
    }

    /** The text in UTF-8. */
    public B value(String text) {
        return allocatedValue(ByteBuffer.wrap(text.getBytes(UTF_8)));
    }

    /** The pair, inline. */
    public B value(KeyValue pair) {
        return value(pair, KeyValueEncodingType.INLINE);
    }

    public B value(KeyValue pair, KeyValueEncodingType encoding) {
        if (encoding == KeyValueEncodingType.INLINE) {
            allocatedValue(pair.encodeInline());
        } else {
            value(pair.getValue());
            separatedKey = pair.getKey();
        }
        keyValue = encoding;
        return self();
    }

    /** No value at all, as opposed to an empty one. With a key, it deletes that key's row. */
    public B nullValue() {
        return allocatedValue(null);
    }

    /** The buffer's remaining bytes, not copied. Leave them unchanged for as long as the message is in use. */
    public B allocatedValue(@Nullable ByteBuffer buffer) {
        value = buffer == null ? null : buffer.slice();
        keyValue = null;
        separatedKey = null;
        return self();
    }

    /** The partition key, which routes the message upstream and is the key of its row in a table. */
    public B key(String text) {
        key = text.getBytes(UTF_8);
        return self();
    }

    public B keyBytes(byte[] bytes) {
        key = bytes.clone();
        return self();
    }

    public B orderingKey(String text) {
        orderingKey = text.getBytes(UTF_8);
        return self();
    }

    public B orderingKey(byte[] bytes) {
        orderingKey = bytes.clone();
        return self();
    }

    /** Sets a property, replacing any of the same name. */
    public B property(String name, @Nullable String text) {
        if (!headers.isEmpty()) {
            mutableHeaders().removeIf(header -> header.name().equals(name));
        }
        return header(name, text == null ? null : text.getBytes(UTF_8));
    }

    public B properties(Map<String, String> properties) {
        properties.forEach(this::property);
        return self();
    }

    /** Adds a property of any bytes, after any of the same name. */
    public B header(String name, byte @Nullable [] bytes) {
        checkHeaderName(name);
        addHeader(new Header(name, name.getBytes(UTF_8), KeyValue.copy(bytes)));
        return self();
    }

    /** When the event happened, in epoch milliseconds. By default, when the agent accepted the message. */
    public B eventTime(long epochMillis) {
        checkUnit("eventTime", epochMillis);
        eventTime = checkMillis("eventTime", epochMillis);
        return self();
    }

    /** Delays the message on the device until the device's wall clock reaches this time. */
    public B deliverAt(long epochMillis) {
        checkUnit("deliverAt", epochMillis);
        deliverAt = checkMillis("deliverAt", epochMillis);
        return self();
    }

    /** Delays the message on the device for this long after it is accepted, even if the wall clock changes. */
    public B deliverAfter(long delay, TimeUnit unit) {
        long millis = checkMillis("deliverAfter", delay < 0 ? -1 : unit.toMillis(delay));
        deliverAfter = unit.convert(millis, TimeUnit.MILLISECONDS) < delay ? millis + 1 : millis;
        return self();
    }

    public B deliverAfter(Duration delay) {
        return deliverAfter(TimeUnit.MICROSECONDS.convert(delay), TimeUnit.MICROSECONDS);
    }

    /** Ids must rise for each producer and topic. Gaps are fine. */
    public B sequenceId(long id) {
        if (id < 0) {
            throw new InvalidMessageException("sequenceId", "must not be negative");
        }
        sequenceId = id;
        return self();
    }

    /** Sends the message to exactly these clusters. An empty list means the topic's default clusters. */
    public B replicationClusters(List<String> names) {
        if (names.size() > MAX_CLUSTERS) {
            throw new InvalidMessageException("clusters", "a message names at most " + MAX_CLUSTERS);
        }
        for (String name : names) {
            if (!NameSyntax.isLegal(name)) {
                throw new InvalidMessageException("clusters", NameSyntax.explain(name));
            }
        }
        clusters = List.copyOf(new LinkedHashSet<>(names));
        return self();
    }

    /** Keeps the message on the device, for its tables and readers. */
    public B disableReplication() {
        return disableReplication(true);
    }

    public B disableReplication(boolean disable) {
        replicationDisabled = disable;
        return self();
    }

    /** Starts again with an empty message. */
    public B reset() {
        key = null;
        orderingKey = null;
        headers = List.of();
        eventTime = deliverAt = deliverAfter = sequenceId = Message.UNSET;
        producerName = null;
        clusters = List.of();
        replicationDisabled = false;
        placement = null;
        encrypted = false;
        allocatedValue(null);
        value = EMPTY;
        return self();
    }

    /** Returns an immutable message. The builder keeps its fields and may be used again. */
    public Message build() {
        if (replicationDisabled && !clusters.isEmpty()) {
            throw new InvalidMessageException("clusters", "contradicts disableReplication; give only one of them");
        }
        if (deliverAt != Message.UNSET && deliverAfter != Message.UNSET) {
            throw new InvalidMessageException("deliverAt", "contradicts deliverAfter; give only one of them");
        }
        if (separatedKey != null && key != null && !Arrays.equals(separatedKey, key)) {
            throw new InvalidMessageException("key", "a separated KeyValue's key is the message's key; give only one");
        }
        return new Message(this, separatedKey != null ? separatedKey : key);
    }

    /** Builds a message that already has a position, in a topic's log or in an upstream partition. */
    protected StoredMessage buildStored(long runId, long position, long publishTime) {
        return new StoredMessage(this, runId, position, publishTime);
    }

    protected final B copyFrom(Message message) {
        value = message.value;
        keyValue = message.keyValue;
        key = message.key;
        orderingKey = message.orderingKey;
        headers = message.headers;
        eventTime = message.eventTime;
        clusters = message.clusters;
        replicationDisabled = message.replicationDisabled;
        placement = message.placement;
        encrypted = message.encrypted;
        return copySendingFields(message);
    }

    /** Copies the fields that say who sends a message and when. */
    protected B copySendingFields(Message message) {
        deliverAt = message.deliverAt;
        deliverAfter = message.deliverAfter;
        sequenceId = message.sequenceId;
        producerName = message.producerName;
        return self();
    }

    protected final void addHeader(Header header) {
        if (headers.size() >= MAX_HEADERS
                && (headers.size() == MAX_STORED_HEADERS || !SluiceHeaders.isReserved(header.name()))) {
            throw new InvalidMessageException("properties", "a message has at most " + MAX_HEADERS);
        }
        mutableHeaders().add(header);
    }

    /** Refuses a time that is plainly not in milliseconds. */
    protected void checkUnit(String field, long epochMillis) {
        EpochUnit.check(field, epochMillis, InvalidMessageException::new);
    }

    protected static void checkHeaderName(String name) {
        if (SluiceHeaders.isReserved(name)) {
            throw new InvalidMessageException(
                    "properties",
                    Text.quote(name) + " cannot be used: a name is not empty and does not start with sluice-");
        }
    }

    // The following methods share a message's bytes instead of copying them. Callers must never change the bytes.

    protected static Header newHeader(String name, byte[] nameBytes, byte @Nullable [] bytes) {
        return new Header(name, nameBytes, bytes);
    }

    protected static byte[] nameOf(Header header) {
        return header.nameBytes;
    }

    protected static byte @Nullable [] valueOf(Header header) {
        return header.value;
    }

    protected static @Nullable ByteBuffer valueOf(Message message) {
        return message.value;
    }

    protected static byte @Nullable [] keyOf(Message message) {
        return message.key;
    }

    protected static byte @Nullable [] orderingKeyOf(Message message) {
        return message.orderingKey;
    }

    /** Returns the event time as it was set, whereas a stored message's getter falls back to the publish time. */
    protected static long eventTimeOf(Message message) {
        return message.eventTime;
    }

    @SuppressWarnings("unchecked") // B is the subclass itself.
    private B self() {
        return (B) this;
    }

    private List<Header> mutableHeaders() {
        if (!(headers instanceof ArrayList)) {
            headers = new ArrayList<>(headers);
        }
        return headers;
    }

    private static long checkMillis(String field, long millis) {
        if (millis < 0 || millis > MAX_TIME_MILLIS) {
            throw new InvalidMessageException(field, "must be from 0 to " + MAX_TIME_MILLIS + " milliseconds");
        }
        return millis;
    }
}
