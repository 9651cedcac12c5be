package dev.sluice.message;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** A message's fields by name and as text: what a query string, a message object and the command line share. */
public final class NamedFields {
    private static final String KNOWN = "value, valueBase64, key, keyBase64, orderingKey, orderingKeyBase64,"
            + " properties (in a query: property), eventTime, deliverAt, deliverAfter, producer, sequenceId, clusters,"
            + " disableReplication, keyValue, keyValueKey and keyValueKeyBase64";
    private static final String BASE64 = "Base64";

    private MessageBuilder builder = new MessageBuilder();
    private final List<String> given = new ArrayList<>(4);
    private @Nullable KeyValueEncodingType keyValue;
    private byte @Nullable [] keyValueKey;

    public NamedFields() {}

    /** Starts again, with the fields of {@code defaults}. Each may then be overridden. */
    void startAs(NamedFields defaults) {
        builder = defaults.isEmpty() ? builder.reset() : defaults.builder.build().toBuilder();
        given.clear();
        keyValue = defaults.keyValue;
        keyValueKey = defaults.keyValueKey;
        defaults.countUp();
    }

    void setValue(@Nullable ByteBuffer value) {
        claim("value");
        builder.value = value;
    }

    /** Sets a field, which then owns the array. */
    public void set(String name, byte[] content) {
        if (name.equals("property")) {
            property(new String(content, UTF_8), content);
            return;
        }
        boolean base64 = name.endsWith(BASE64);
        String field = base64 ? name.substring(0, name.length() - BASE64.length()) : name;
        claim(field);
        switch (field) {
            case "value" -> builder.value = ByteBuffer.wrap(base64 ? decode(name, content) : content);
            case "key" -> builder.key = base64 ? decode(name, content) : content;
            case "orderingKey" -> builder.orderingKey = base64 ? decode(name, content) : content;
            case "keyValueKey" -> keyValueKey = base64 ? decode(name, content) : content;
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
            default -> throw unknown(name);
        }
    }

    /** Notes that a field is given, which it may be only once. */
    void claim(String field) {
        if (has(field)) {
            throw new InvalidMessageException(field, "is given twice");
        }
        given.add(field);
    }

    public boolean has(String field) {
        return given.contains(field);
    }

    public boolean isEmpty() {
        return given.isEmpty() && builder.headers.isEmpty();
    }

    MessageBuilder builder() {
        return builder;
    }

    /** A message with these fields and this value, which is not copied. A sequence id counts up with each call. */
    public Message with(@Nullable ByteBuffer value) {
        builder.value = value;
        Message message = build();
        countUp();
        return message;
    }

    private void countUp() {
        if (builder.sequenceId != Message.UNSET) {
            // Past the largest id it stays, and the next message is refused for not rising.
            builder.sequenceId = Math.max(builder.sequenceId, builder.sequenceId + 1);
        }
    }

    /** As {@link #with(ByteBuffer)}, with a key of its own. */
    public Message with(byte @Nullable [] key, @Nullable ByteBuffer value) {
        builder.key = key;
        return with(value);
    }

    /** Refuses fields that contradict each other. */
    public void check() {
        build();
    }

    Message build() {
        Message plain = builder.build();
        if (keyValue == null) {
            if (keyValueKey != null) {
                throw new InvalidMessageException("keyValueKey", "needs keyValue, which is inline or separated");
            }
            return plain;
        }
        KeyValue pair = new KeyValue(keyValueKey != null ? keyValueKey : plain.key, plain.getData());
        return plain.toBuilder().value(pair, keyValue).build();
    }

    private void setText(String name, String text) {
        switch (name) {
            case "eventTime" -> builder.eventTime(Times.instant(name, text));
            case "deliverAt" -> builder.deliverAt(Times.instant(name, text));
            case "deliverAfter" -> builder.deliverAfter(Times.duration(name, text), TimeUnit.MILLISECONDS);
            case "producer" -> builder.producer = Names.check(name, text);
            case "sequenceId" -> builder.sequenceId(wholeNumber(name, text));
            case "clusters" -> builder.replicationClusters(names(text));
            case "disableReplication" -> builder.disableReplication(flag(name, text));
            case "keyValue" -> keyValue = encoding(text);
            case "properties" ->
                throw new InvalidMessageException(name, "must be an object; in a query, write property=name:value");
            default -> throw unknown(name);
        }
    }

    private void property(String text, byte[] content) {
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

    /** The items of a list with commas. */
    public static List<String> names(String text) {
        return text.isBlank()
                ? List.of()
                : Arrays.stream(text.split(",", -1)).map(String::strip).toList();
    }

    public static long wholeNumber(String field, String text) {
        try {
            return Long.parseLong(text);
        } catch (NumberFormatException e) {
            throw new InvalidMessageException(field, Text.quote(text) + " is not a whole number of at most 63 bits");
        }
    }

    /** A flag that is merely named, with no value, is set. */
    public static boolean flag(String field, String text) {
        return switch (text.toLowerCase(Locale.ROOT)) {
            case "", "true" -> true;
            case "false" -> false;
            default -> throw new InvalidMessageException(field, Text.quote(text) + " is neither true nor false");
        };
    }

    private static KeyValueEncodingType encoding(String text) {
        try {
            return KeyValueEncodingType.valueOf(text.toUpperCase(Locale.ROOT));
        } catch (IllegalArgumentException e) {
            throw new InvalidMessageException("keyValue", Text.quote(text) + " is neither inline nor separated");
        }
    }

    private static byte[] decode(String field, byte[] base64) {
        try {
            // In a query string a plus sign arrives as a space.
            return Base64.getDecoder().decode(new String(base64, UTF_8).replace(' ', '+'));
        } catch (IllegalArgumentException e) {
            throw new InvalidMessageException(field, "is not base64: " + e.getMessage());
        }
    }

    private static InvalidMessageException unknown(String name) {
        return new InvalidMessageException(Text.printable(name), "unknown field; a message has " + KNOWN);
    }
}
