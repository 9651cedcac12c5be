package dev.sluice.message.internal;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.text.Text;
import java.time.Duration;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Parses times and durations, as people write them, into milliseconds. */
public final class Times {

    private static final Pattern EPOCH = Pattern.compile("-?\\d{1,18}");
    private static final Pattern AMOUNT = Pattern.compile("(\\d{1,11}(?:\\.\\d{1,6})?) ?(ms|s|m|h|d)");
    private static final Map<String, Long> UNIT_MILLIS =
            Map.of("ms", 1L, "s", 1_000L, "m", 60_000L, "h", 3_600_000L, "d", 86_400_000L);

    private Times() {}

    public static long parseInstant(String field, String text) {
        if (EPOCH.matcher(text).matches()) {
            return Long.parseLong(text);
        }
        try {
            // In a query string the plus sign of an offset arrives as a space.
            String iso = text.replaceFirst(" (\\d\\d:\\d\\d)$", "+$1").replace(' ', 'T');
            return OffsetDateTime.parse(iso).toInstant().toEpochMilli();
        } catch (DateTimeParseException | ArithmeticException e) {
            throw new InvalidMessageException(
                    field,
                    Text.quote(text) + " is not a time: use epoch milliseconds, or ISO 8601 with an offset,"
                            + " as in 2027-01-31T08:00:00Z");
        }
    }

    public static long parseDuration(String field, String text) {
        Matcher amount = AMOUNT.matcher(text);
        if (amount.matches()) {
            return Math.round(Double.parseDouble(amount.group(1)) * UNIT_MILLIS.getOrDefault(amount.group(2), 1L));
        }
        try {
            Duration duration = Duration.parse(text);
            if (duration.isNegative()) {
                throw new InvalidMessageException(field, "must not be negative");
            }
            return duration.toMillis();
        } catch (DateTimeParseException | ArithmeticException e) {
            throw new InvalidMessageException(
                    field, Text.quote(text) + " is not a duration: give a unit, as in 1500ms, 10s, 5m, 2h, 7d or PT1H");
        }
    }
}
