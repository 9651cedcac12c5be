package dev.sluice.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.NamedFields;
import dev.sluice.message.Text;
import io.netty.handler.codec.http.QueryStringDecoder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A request's parameters, decoded to bytes so that keys need not be text. Each is taken once; none may be left. */
final class Query {
    private static final int MAX_PARAMETERS = 4_096;

    private final Map<String, List<String>> left;
    private final List<String> known = new ArrayList<>();

    Query(String uri) {
        // The decoder would ignore the rest.
        if (uri.length() > MAX_PARAMETERS && uri.chars().filter(c -> c == '&').count() >= MAX_PARAMETERS) {
            throw new Problem(413, "a request may have at most " + MAX_PARAMETERS + " parameters");
        }
        try {
            left = uri.indexOf('?') < 0
                    ? new HashMap<>()
                    : new LinkedHashMap<>(
                            new QueryStringDecoder(uri, ISO_8859_1, true, MAX_PARAMETERS, true).parameters());
        } catch (IllegalArgumentException e) {
            throw badEscape();
        }
    }

    /** The bytes that a part of a path stands for. */
    static byte[] decodePath(String part) {
        try {
            return new QueryStringDecoder(part, ISO_8859_1).path().getBytes(ISO_8859_1);
        } catch (IllegalArgumentException e) {
            throw badEscape();
        }
    }

    Optional<byte[]> bytes(String name) {
        known.add(name);
        List<String> values = left.remove(name);
        if (values != null && values.size() > 1) {
            throw new InvalidMessageException(name, "is given twice");
        }
        return Optional.ofNullable(values).map(one -> one.get(0).getBytes(ISO_8859_1));
    }

    Optional<String> text(String name) {
        return bytes(name).map(bytes -> new String(bytes, UTF_8));
    }

    boolean flag(String name) {
        return text(name).map(text -> NamedFields.flag(name, text)).orElse(false);
    }

    Optional<Long> number(String name) {
        return text(name).map(text -> notNegative(name, text));
    }

    long limit() {
        return number("limit").orElse(Long.MAX_VALUE);
    }

    static long notNegative(String name, String text) {
        long number = NamedFields.wholeNumber(name, text);
        if (number < 0) {
            throw new InvalidMessageException(name, "must not be negative");
        }
        return number;
    }

    /** All that is left, as the fields of a message. */
    NamedFields fields() {
        NamedFields fields = new NamedFields();
        left.forEach((name, values) -> values.forEach(value -> fields.set(name, value.getBytes(ISO_8859_1))));
        left.clear();
        return fields;
    }

    void refuseOthers() {
        if (!left.isEmpty()) {
            throw new InvalidMessageException(
                    Text.printable(left.keySet().iterator().next()),
                    "unknown parameter; this request takes " + (known.isEmpty() ? "none" : String.join(", ", known)));
        }
    }

    private static Problem badEscape() {
        return new Problem(400, "the address has a % that two hex digits do not follow; write a percent sign as %25");
    }
}
