package dev.sluice.table;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.table.query.Filter;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Random rows and queries, and what the manual says about them, written with plain objects and no encoding. */
final class QueryModel {
    static final List<String> FIELDS = List.of("/a", "/b", "/n/c", "/b/0");

    private static final Object NULL = Optional.empty();
    private static final String LONG = "L".repeat(255);
    private static final String LONGER = "L".repeat(1_023);
    private static final String DIGITS = "7".repeat(300);
    private static final List<String> NUMBERS = List.of(
            DIGITS + "1",
            DIGITS + "2",
            "-" + DIGITS + "1",
            "-" + DIGITS + "2",
            "0",
            "-0.0",
            "1",
            "1.0",
            "10",
            "1e1",
            "0.1",
            "100E-3",
            "2.5",
            "-2.5",
            "-2.55",
            "-30",
            "12",
            "1e400",
            "-1e-400",
            "9007199254740992",
            "9007199254740993",
            "9223372036854775807",
            "-9223372036854775808");
    private static final List<String> TEXTS = List.of(
            "",
            "1",
            "12",
            "tea",
            "te",
            "teal",
            "t\0",
            "t\1",
            "true",
            "a\"\\",
            "\u00e9",
            "\uffee",
            "\ud83c\udf75",
            LONG,
            LONG + "a",
            LONG + "ab",
            LONG + "ac",
            LONG + "b",
            LONG + "bz",
            LONG + "ba",
            LONGER,
            LONGER + "a",
            LONGER + "ab",
            LONGER + "ac",
            LONGER + "acd");

    /** @param json the value as maps, lists, strings, decimals, booleans and NULL, or null if the text is not JSON */
    record Value(String text, Object json) {}

    record Where(String field, String operator, Object literal, String text) {}

    private final Random random;

    QueryModel(Random random) {
        this.random = random;
    }

    <T> T oneOf(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    /** @param arrays whether fields may be arrays, which an index handles in another way */
    Value value(boolean arrays) {
        Map<String, Object> object = new LinkedHashMap<>();
        for (String name : List.of("b", "a")) {
            if (random.nextInt(6) > 0) {
                object.put(name, field(arrays));
            }
        }
        object.put("n", random.nextInt(4) == 0 ? scalar() : Map.of("c", field(arrays)));
        String text = write(object);
        return switch (random.nextInt(20)) {
            case 0 -> new Value(text.substring(0, text.length() - 1), null);
            case 1 -> new Value(text + "x", null);
            default -> new Value(text, object);
        };
    }

    private Object field(boolean arrays) {
        return switch (random.nextInt(arrays ? 40 : 30)) {
            case 0, 1 -> Map.of("x", scalar());
            case 30 ->
                Stream.concat(
                                Stream.of(scalar(), List.of(scalar())),
                                IntStream.range(-500, 600).mapToObj(i -> new BigDecimal(i + ".5")))
                        .toList();
            case 31, 32, 33, 34, 35, 36, 37, 38, 39 ->
                Stream.generate(this::scalar).limit(random.nextInt(4)).toList();
            default -> scalar();
        };
    }

    private Object scalar() {
        return switch (random.nextInt(9)) {
            case 0 -> oneOf(List.of(NULL, true, false));
            case 1, 2, 3, 4 -> new BigDecimal(oneOf(NUMBERS));
            default -> oneOf(TEXTS);
        };
    }

    private String write(Object json) {
        String space = oneOf(List.of("", "", " ", "\n\t"));
        if (json instanceof Map<?, ?> object) {
            return object.entrySet().stream()
                    .map(member ->
                            space + write(member.getKey()) + space + ":" + space + write(member.getValue()) + space)
                    .collect(Collectors.joining(",", "{", "}"));
        }
        if (json instanceof List<?> array) {
            return array.stream().map(this::write).collect(Collectors.joining(space + "," + space, "[" + space, "]"));
        }
        if (json instanceof String text) {
            boolean escapesAll = random.nextInt(8) == 0;
            StringBuilder quoted = new StringBuilder("\"");
            for (int i = 0; i < text.length(); i++) {
                char c = text.charAt(i);
                quoted.append(
                        escapesAll || c < ' '
                                ? "\\u" + HexFormat.of().toHexDigits(c)
                                : c == '"' || c == '\\' ? "\\" + c : "" + c);
            }
            return quoted + "\"";
        }
        return json.equals(NULL) ? "null" : json.toString();
    }

    List<Where> conditions() {
        String favourite = oneOf(FIELDS);
        return Stream.generate(() -> condition(random.nextBoolean() ? favourite : oneOf(FIELDS)))
                .limit(oneOf(List.of(0, 1, 1, 1, 2, 2, 3)))
                .toList();
    }

    private Where condition(String field) {
        String operator = oneOf(List.of("=", "=", "!=", "<", "<=", ">", ">=", "^="));
        if (operator.matches("!?=") && random.nextInt(8) == 0) {
            Object word = oneOf(List.of(NULL, true, false));
            return new Where(field, operator, word, write(word));
        }
        if (!operator.equals("^=") && random.nextBoolean()) {
            String number = oneOf(NUMBERS);
            return new Where(field, operator, new BigDecimal(number), number);
        }
        String text = oneOf(TEXTS);
        return new Where(field, operator, text, text.matches("(te|L).*") ? text : write(text));
    }

    static Filter filter(List<Where> conditions) {
        return Filter.parse(conditions.stream()
                .map(where -> where.field + where.operator + where.text)
                .toList());
    }

    static boolean matches(Value row, List<Where> conditions) {
        return conditions.stream().allMatch(where -> {
            Object field = find(row.json, where.field);
            return field != null
                    && elements(field).anyMatch(value -> meets(value, where)) != where.operator.equals("!=");
        });
    }

    private static boolean meets(Object value, Where where) {
        if (rank(value) != rank(where.literal)) {
            return where.operator.matches("!?=") && where.literal instanceof BigDecimal && value.equals(where.text);
        }
        int order = compare(value, where.literal);
        return switch (where.operator) {
            case "<" -> order < 0;
            case "<=" -> order <= 0;
            case ">" -> order > 0;
            case ">=" -> order >= 0;
            case "^=" -> ((String) value).startsWith((String) where.literal);
            default -> order == 0;
        };
    }

    static Comparator<Map.Entry<String, Value>> order(String field, boolean descending) {
        int sign = descending ? -1 : 1;
        Comparator<Object> byValue = (a, b) -> sign * compare(a, b);
        Map<String, Object> sortValues = new HashMap<>();
        return Comparator.<Map.Entry<String, Value>, Object>comparing(
                        row -> sortValues.computeIfAbsent(
                                row.getKey(),
                                key -> elements(find(row.getValue().json, field))
                                        .min(byValue)
                                        .orElse(null)),
                        byValue)
                .thenComparing((a, b) -> sign * a.getKey().compareTo(b.getKey()));
    }

    private static Object find(Object json, String pointer) {
        Object at = json;
        for (String name : pointer.substring(1).split("/", -1)) {
            at = at instanceof Map<?, ?> object
                    ? object.get(name)
                    : at instanceof List<?> array && name.equals("0") && !array.isEmpty() ? array.get(0) : null;
        }
        return at;
    }

    private static Stream<Object> elements(Object field) {
        return field instanceof List<?> array ? array.stream().map(Object.class::cast) : Stream.ofNullable(field);
    }

    private static int compare(Object a, Object b) {
        if (a instanceof BigDecimal x && b instanceof BigDecimal y) {
            return x.compareTo(y);
        }
        if (a instanceof String x && b instanceof String y) {
            return Arrays.compareUnsigned(x.getBytes(UTF_8), y.getBytes(UTF_8));
        }
        return rank(a) - rank(b);
    }

    private static int rank(Object value) {
        int word = Arrays.asList(null, NULL, false, true).indexOf(value);
        return word >= 0 ? word : value instanceof BigDecimal ? 4 : value instanceof String ? 5 : 6;
    }
}
