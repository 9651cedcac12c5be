package dev.sluice.message.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.KeyValue;
import dev.sluice.message.KeyValueEncodingType;
import dev.sluice.message.Message;
import dev.sluice.message.internal.text.Text;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Builds messages from fields that are given by name and as text, as in a query string, a JSON object or the command
 * line.
 */
public final class NamedFields {
    private static final String KNOWN_FIELDS = "value, valueBase64, key, keyBase64, orderingKey, orderingKeyBase64,"
            + " properties (in a query: property), eventTime, deliverAt, deliverAfter, producer, sequenceId, clusters,"
            + " disableReplication, keyValue, keyValueKey and keyValueKeyBase64";
    private static final String BASE64 = "Base64";
    private static final Message NO_DEFAULTS = Message.builder().build();

    private RawMessageBuilder builder = new RawMessageBuilder();
    private final List<String> given = new ArrayList<>(4);
    private @Nullable KeyValueEncodingType keyValue;
    private byte @Nullable [] keyValueKey;
    private boolean fromObject;
    private Message inherited = NO_DEFAULTS;

    /** What the error for an unknown field says in place of the list of fields. */
    private final @Nullable String expectedInput;

    public NamedFields() {
        this(null);
    }

    NamedFields(@Nullable String expectedInput) {
        this.expectedInput = expectedInput;
    }

    /** Starts again, with the fields of {@code defaults}. Each may then be overridden. */
    void resetTo(NamedFields defaults) {
        inherited = defaults.isEmpty() ? NO_DEFAULTS : defaults.builder.build();
        builder = defaults.isEmpty() ? builder.reset() : new RawMessageBuilder(inherited);
        given.clear();
        fromObject = true;
        keyValue = defaults.keyValue;
        keyValueKey = defaults.keyValueKey;
        defaults.builder.incrementSequenceId();
    }

    void setValue(@Nullable ByteBuffer value) {
        markGiven("value");
        builder.rawValue(value);
    }

    /** Sets a field. The array is not copied, and the caller must not use it again. */
    public void set(String name, byte[] content) {
        if (name.equals("property")) {
            addProperty(new String(content, UTF_8), content);
            return;
        }
        boolean base64 = name.endsWith(BASE64);
        String field = base64 ? name.substring(0, name.length() - BASE64.length()) : name;
        markGiven(field);
        switch (field) {
            case "value" -> builder.rawValue(ByteBuffer.wrap(base64 ? decodeBase64(name, content) : content));
            case "key" -> builder.rawKey(base64 ? decodeBase64(name, content) : content);
            case "orderingKey" -> builder.rawOrderingKey(base64 ? decodeBase64(name, content) : content);
            case "keyValueKey" -> keyValueKey = base64 ? decodeBase64(name, content) : content;
            default -> setText(name, new String(content, UTF_8));
        }
    }

    /** Only a value can be null. Any other field that is null counts as not given. */
    void setNull(String name) {
        switch (name) {
            case "value" -> setValue(null);
            case "valueBase64", "key", "keyBase64", "orderingKey", "orderingKeyBase64", "properties", "eventTime" -> {}
            case "deliverAt", "deliverAfter", "producer", "sequenceId", "clusters", "disableReplication" -> {}
            case "keyValue", "keyValueKey", "keyValueKeyBase64" -> {}
            default -> throw unknownField(name);
        }
    }

    /** Records that a field is given, and refuses a field that is given twice. */
    void markGiven(String field) {
        if (has(field)) {
            throw new InvalidMessageException(field, "is given twice");
        }
        given.add(field);
    }

    public boolean has(String field) {
        return given.contains(field);
    }

    public boolean isEmpty() {
        return given.isEmpty() && !builder.hasHeaders();
    }

    /** Returns whether no field has been given since the defaults. */
    boolean isBlank() {
        return given.isEmpty();
    }

    /** Keeps only the headers of the defaults. */
    void removeOwnHeaders() {
        builder.headers(inherited.getHeaders());
    }

    /**
     * Removes what describes how a stored message was once sent: its producer and sequence id, its delay, and the
     * properties that agents have added. The defaults apply instead.
     */
    void forgetEarlierSending() {
        builder.copySendingFields(inherited).removeReservedHeaders();
    }

    RawMessageBuilder builder() {
        return builder;
    }

    /**
     * Returns a message with these fields and this value, which is not copied. A sequence id is incremented at each
     * call.
     */
    public Message with(@Nullable ByteBuffer value) {
        builder.rawValue(value);
        Message message = build();
        builder.incrementSequenceId();
        return message;
    }

    /** As {@link #with(ByteBuffer)}, with a key of its own. */
    public Message with(byte @Nullable [] key, @Nullable ByteBuffer value) {
        builder.rawKey(key);
        return with(value);
    }

    /** Refuses fields that contradict each other. */
    public void check() {
        build();
    }

    Message build() {
        return build(false);
    }

    /** A stored message always states the key of its KeyValue, so a missing one means null. */
    Message buildWithExactPair() {
        return build(has("keyValue"));
    }

    private Message build(boolean exactPair) {
        Message plain = builder.build();
        if (keyValue == null) {
            if (keyValueKey != null) {
                throw new InvalidMessageException("keyValueKey", "needs keyValue, which is inline or separated");
            }
            return plain;
        }
        KeyValue pair =
                new KeyValue(keyValueKey != null || exactPair ? keyValueKey : plain.getKeyBytes(), plain.getData());
        return plain.toBuilder().value(pair, keyValue).build();
    }

    private void setText(String name, String text) {
        switch (name) {
            case "eventTime" -> builder.eventTime(Times.parseInstant(name, text));
            case "deliverAt" -> builder.deliverAt(Times.parseInstant(name, text));
            case "deliverAfter" -> builder.deliverAfter(Times.parseDuration(name, text), TimeUnit.MILLISECONDS);
            case "producer" -> builder.producer(Names.check(name, text));
            case "sequenceId" -> builder.sequenceId(TextValues.parseLong(name, text));
            case "clusters" -> builder.replicationClusters(TextValues.parseList(text));
            case "disableReplication" -> builder.disableReplication(TextValues.parseFlag(name, text));
            case "keyValue" -> keyValue = parseEncoding(text);
            case "properties" ->
                throw new InvalidMessageException(name, "must be an object; in a query, write property=name:value");
            default -> throw unknownField(name);
        }
    }

    private void addProperty(String text, byte[] content) {
        int colon = text.indexOf(':');
        if (colon < 0) {
            throw new InvalidMessageException("property", Text.quote(text) + " is not of the form name:value");
        }
        int valueStart = 1;
        while (content[valueStart - 1] != ':') {
            valueStart++;
        }
        builder.header(text.substring(0, colon), Arrays.copyOfRange(content, valueStart, content.length));
    }

    private static KeyValueEncodingType parseEncoding(String text) {
        try {
            return KeyValueEncodingType.valueOf(text.toUpperCase(Locale.ROOT));
        } catch (IllegalArgumentException e) {
            throw new InvalidMessageException("keyValue", Text.quote(text) + " is neither inline nor separated");
        }
    }

    static byte[] decodeBase64(String field, byte[] base64) {
        // In a query string a plus sign arrives as a space.
        for (int i = 0; i < base64.length; i++) {
            if (base64[i] == ' ') {
                base64[i] = '+';
            }
        }
        try {
            return Base64.getDecoder().decode(base64);
        } catch (IllegalArgumentException e) {
            throw new InvalidMessageException(field, "is not base64: " + e.getMessage());
        }
    }

    private InvalidMessageException unknownField(String name) {
        if (expectedInput != null) {
            return new InvalidMessageException(Text.printable(name), "unknown field; expected " + expectedInput);
        }
        // An object whose very first field is unknown is probably a plain record, and not a message object.
        return unknownField(name, fromObject && given.stream().allMatch(name::equals));
    }

    static InvalidMessageException unknownField(String name, boolean plainRecord) {
        return new InvalidMessageException(
                Text.printable(name),
                "unknown field; a message has " + KNOWN_FIELDS
                        + (plainRecord ? "; " + JsonArrayReader.HOW_TO_USE : ""));
    }
}
