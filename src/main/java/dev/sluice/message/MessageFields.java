package dev.sluice.message;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.internal.Names;
import dev.sluice.message.internal.Times;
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
 * @param <B> the builder that each setter returns
 */
public abstract class MessageFields<B extends MessageFields<B>> {
    public static final int MAX_HEADERS = 1_000;
    public static final int MAX_CLUSTERS = 64;
    static final ByteBuffer EMPTY = ByteBuffer.allocate(0);

    public @Nullable ByteBuffer value = EMPTY;

    public @Nullable KeyValueEncodingType keyValue;

    public byte @Nullable [] key;
    public byte @Nullable [] orderingKey;
    public List<Header> headers = List.of();
    long eventTime = Message.UNSET;
    long deliverAt = Message.UNSET;
    long deliverAfter = Message.UNSET;
    public long sequenceId = Message.UNSET;

    public @Nullable String producer;

    public List<String> clusters = List.of();
    public boolean replicationDisabled;

    public @Nullable Placement placement;

    public boolean encrypted;

    private byte @Nullable [] separatedKey;

    protected MessageFields() {}

    protected abstract B self();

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
        add(new Header(Header.checkName(name), KeyValue.copy(bytes)));
        return self();
    }

    void add(Header header) {
        if (headers.size() == MAX_HEADERS) {
            throw new InvalidMessageException("properties", "a message has at most " + MAX_HEADERS);
        }
        mutableHeaders().add(header);
    }

    /** When the event happened, in epoch milliseconds. By default, when the agent accepted the message. */
    public B eventTime(long epochMillis) {
        eventTime = checkMillis("eventTime", epochMillis);
        return self();
    }

    /** Delays the message on the device until the device's wall clock reaches this time. */
    public B deliverAt(long epochMillis) {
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
        names.forEach(name -> Names.check("clusters", name));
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
        producer = null;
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

    private List<Header> mutableHeaders() {
        if (!(headers instanceof ArrayList)) {
            headers = new ArrayList<>(headers);
        }
        return headers;
    }

    private static long checkMillis(String field, long millis) {
        if (millis < 0 || millis > Times.MAX_MILLIS) {
            throw new InvalidMessageException(field, "must be from 0 to " + Times.MAX_MILLIS + " milliseconds");
        }
        return millis;
    }
}
