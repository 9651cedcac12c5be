package dev.sluice.client;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import dev.sluice.message.internal.text.Urls;
import java.math.BigDecimal;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A condition on a field of a table's JSON rows. The field is a JSON Pointer such as {@code /price}. A value is a
 * {@link String}, a {@link Number} or, for the two tests of equality, a {@link Boolean} or null. Values are escaped, so
 * they may come from users.
 */
public final class Where {
    private final String condition;

    private Where(String field, String operator, @Nullable Object value) {
        this.condition = quote(field) + operator + literal(value);
    }

    public static Where equal(String field, @Nullable Object value) {
        return new Where(field, "=", value);
    }

    /** Holds if the row has the field, and the field is not equal to the value. */
    public static Where notEqual(String field, @Nullable Object value) {
        return new Where(field, "!=", value);
    }

    public static Where lessThan(String field, Object value) {
        return new Where(field, "<", value);
    }

    public static Where atMost(String field, Object value) {
        return new Where(field, "<=", value);
    }

    public static Where greaterThan(String field, Object value) {
        return new Where(field, ">", value);
    }

    public static Where atLeast(String field, Object value) {
        return new Where(field, ">=", value);
    }

    public static Where startsWith(String field, String prefix) {
        return new Where(field, "^=", prefix);
    }

    private static String literal(@Nullable Object value) {
        if (value instanceof String text) {
            return quote(text);
        }
        if (value == null || value instanceof Boolean) {
            return String.valueOf(value);
        }
        if (value instanceof Number number
                && !List.of("NaN", "Infinity", "-Infinity").contains(number.toString())) {
            return new BigDecimal(number.toString()).toString();
        }
        throw new IllegalArgumentException(
                "a value must be a string, a finite number, a boolean or null, not " + value);
    }

    private static String quote(String text) {
        return '"' + new String(JsonStringEncoder.getInstance().quoteAsString(text)) + '"';
    }

    /** Returns the condition as a further parameter of a URL's query. */
    String parameter() {
        return "&where=" + Urls.escape(condition);
    }

    @Override
    public String toString() {
        return condition;
    }
}
