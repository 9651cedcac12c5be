package dev.sluice.table.query;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.text.Text;
import dev.sluice.table.query.Condition.Kind;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Parses a condition: a JSON Pointer, an operator and a value. The pointer and the value may each be a JSON string. */
final class ConditionParser {
    private static final Pattern OPERATOR = Pattern.compile("!=|\\^=|<=|>=|[=<>]");
    private static final Pattern MALFORMED_NUMBER = Pattern.compile("[+-]?\\d*+[.,]?\\d*+(?<=\\d|\\d\\.)");
    private static final List<String> WORDS = List.of("null", "true", "false");

    private final String text;

    private ConditionParser(String text) {
        this.text = text;
    }

    static Condition parse(String text) {
        return new ConditionParser(text.strip()).parse();
    }

    private Condition parse() {
        Matcher operator = OPERATOR.matcher(text);
        if (!operator.find(text.startsWith("\"") ? quotedPointerChars() : 0)) {
            throw error("it has none of the operators = != < <= > >= ^=, as in /price<2.5");
        }
        String pointer = text.substring(0, operator.start()).strip();
        FieldPath field = pointer.isEmpty()
                ? FieldPath.WHOLE_VALUE
                : FieldPath.parse("where", new String(textOf(pointer), UTF_8));
        String value = text.substring(operator.end()).strip();
        if (!value.isEmpty() && "=<>".indexOf(value.charAt(0)) >= 0) {
            throw error("the operators are = != < <= > >= ^=; put text that starts with " + value.charAt(0)
                    + " in double quotes");
        }
        if (value.startsWith("{") || value.startsWith("[")) {
            throw error(
                    "objects and arrays cannot be compared; name a field within them, or put text in double quotes");
        }
        return switch (operator.group()) {
            case "=" -> new Condition(field, Kind.EQUAL, equalTo(value));
            case "!=" -> new Condition(field, Kind.NOT_EQUAL, equalTo(value));
            case "^=" -> new Condition(field, Kind.RANGE, List.of(startingWith(value)));
            default -> new Condition(field, Kind.RANGE, List.of(comparedTo(operator.group(), value)));
        };
    }

    private int quotedPointerChars() {
        byte[] bytes = text.getBytes(UTF_8);
        int end = JsonScanner.skipString(bytes, 0, bytes.length);
        if (end == JsonScanner.NONE) {
            throw error("it starts with a double quote, but not with a JSON string");
        }
        return new String(bytes, 0, end, UTF_8).length();
    }

    /** A bare number also equals text with the same characters, since codes such as barcodes are stored either way. */
    private List<ValueRange> equalTo(String value) {
        if (WORDS.contains(value)) {
            return List.of(exactlyJson(value));
        }
        return isNumber(value) ? List.of(exactlyJson(value), exactlyText(value)) : List.of(exactlyText(value));
    }

    private ValueRange startingWith(String value) {
        byte[] terminated = ValueEncoding.ofText(textOf(value));
        return ValueRange.withPrefix(Arrays.copyOf(terminated, terminated.length - 1));
    }

    private ValueRange comparedTo(String operator, String value) {
        if (value.isEmpty() || WORDS.contains(value)) {
            throw error(operator + " needs a number or text after it");
        }
        boolean isNumber = isNumber(value);
        if (!isNumber && MALFORMED_NUMBER.matcher(value).matches()) {
            throw error("write a number as JSON does, such as 0.5, or put text in double quotes");
        }
        ValueRange type = isNumber ? ValueRange.NUMBERS : ValueRange.TEXTS;
        ValueRange equal = isNumber ? exactlyJson(value) : exactlyText(value);
        return switch (operator) {
            case "<" -> new ValueRange(type.from(), equal.from());
            case "<=" -> new ValueRange(type.from(), equal.to());
            case ">" -> new ValueRange(equal.to(), type.to());
            default -> new ValueRange(equal.from(), type.to());
        };
    }

    private static ValueRange exactlyJson(String value) {
        return ValueRange.withPrefix(ValueEncoding.ofJson(value.getBytes(UTF_8)));
    }

    private ValueRange exactlyText(String value) {
        return ValueRange.withPrefix(ValueEncoding.ofText(textOf(value)));
    }

    private static boolean isNumber(String value) {
        byte[] bytes = value.getBytes(UTF_8);
        return JsonScanner.skipNumber(bytes, 0, bytes.length) == bytes.length;
    }

    /** Returns the content of a JSON string, or else the text as it is, in UTF-8. */
    private byte[] textOf(String part) {
        byte[] bytes = part.getBytes(UTF_8);
        if (!part.startsWith("\"")) {
            return bytes;
        }
        if (JsonScanner.skipString(bytes, 0, bytes.length) != bytes.length) {
            throw error("what starts with a double quote must be one whole JSON string");
        }
        return JsonStrings.decode(bytes, 0, bytes.length, Integer.MAX_VALUE);
    }

    private InvalidMessageException error(String problem) {
        return new InvalidMessageException("where", Text.quote(text) + " is not a condition: " + problem);
    }
}
