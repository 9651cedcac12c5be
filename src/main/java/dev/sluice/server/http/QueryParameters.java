package dev.sluice.server.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.NamedFields;
import dev.sluice.message.internal.TextValues;
import dev.sluice.message.internal.text.Text;
import io.netty.handler.codec.http.QueryStringDecoder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A request's query parameters, decoded to bytes so that keys need not be text. A handler reads each parameter once,
 * and then rejects those that are left.
 */
final class QueryParameters {
    private static final int MAX_PARAMETERS = 4_096;

    private final Map<String, List<String>> unread;
    private final List<String> known = new ArrayList<>();

    QueryParameters(String uri) {
        // The decoder would silently ignore the parameters beyond its limit.
        if (uri.length() > MAX_PARAMETERS && uri.chars().filter(c -> c == '&').count() >= MAX_PARAMETERS) {
            throw new ProblemException(413, "a request may have at most " + MAX_PARAMETERS + " parameters");
        }
        try {
            unread = uri.indexOf('?') < 0
                    ? new HashMap<>()
                    : new LinkedHashMap<>(
                            new QueryStringDecoder(uri, ISO_8859_1, true, MAX_PARAMETERS, true).parameters());
        } catch (IllegalArgumentException e) {
            throw badEscape();
        }
    }

    /** Decodes a percent-encoded part of a path. */
    static byte[] decodePath(String part) {
        try {
            boolean isPlain = part.indexOf('%') < 0 && part.indexOf('#') < 0;
            return (isPlain ? part : new QueryStringDecoder(part, ISO_8859_1).path()).getBytes(ISO_8859_1);
        } catch (IllegalArgumentException e) {
            throw badEscape();
        }
    }

    /** Decodes a part of a path as UTF-8. Most parts are names, which need no decoding. */
    static String decodePathText(String part) {
        for (int i = 0; i < part.length(); i++) {
            char c = part.charAt(i);
            if (c == '%' || c == '#' || c == '?' || c > '~') {
                return new String(decodePath(part), UTF_8);
            }
        }
        return part;
    }

    Optional<byte[]> bytes(String name) {
        known.add(name);
        List<String> values = unread.remove(name);
        if (values != null && values.size() > 1) {
            throw new InvalidMessageException(name, "is given twice");
        }
        return Optional.ofNullable(values).map(one -> one.get(0).getBytes(ISO_8859_1));
    }

    Optional<String> text(String name) {
        return bytes(name).map(bytes -> new String(bytes, UTF_8));
    }

    /** Returns the values of a parameter that may be repeated. */
    List<String> texts(String name) {
        known.add(name);
        List<String> values = unread.remove(name);
        return values == null
                ? List.of()
                : values.stream()
                        .map(value -> new String(value.getBytes(ISO_8859_1), UTF_8))
                        .toList();
    }

    /** Returns whether a parameter is given and has not been read yet. */
    boolean has(String name) {
        return unread.containsKey(name);
    }

    boolean flag(String name) {
        return text(name).map(text -> TextValues.parseFlag(name, text)).orElse(false);
    }

    Optional<Long> number(String name) {
        return text(name).map(text -> notNegative(name, text));
    }

    long limit() {
        return number("limit").orElse(Long.MAX_VALUE);
    }

    static long notNegative(String name, String text) {
        long number = TextValues.parseLong(name, text);
        if (number < 0) {
            throw new InvalidMessageException(name, "must not be negative");
        }
        return number;
    }

    /** Returns all unread parameters as the fields of a message. */
    NamedFields fields() {
        NamedFields fields = new NamedFields();
        unread.forEach((name, values) -> values.forEach(value -> fields.set(name, value.getBytes(ISO_8859_1))));

        return fields;
    }

    void rejectUnknown() {
        if (!unread.isEmpty()) {
            throw new InvalidMessageException(
                    Text.printable(unread.keySet().iterator().next()),
                    "unknown parameter; this request takes " + (known.isEmpty() ? "none" : String.join(", ", known)));
        }
    }

    private static ProblemException badEscape() {
        return new ProblemException(
                400, "the address has a % that two hex digits do not follow; write a percent sign as %25");
    }
}
