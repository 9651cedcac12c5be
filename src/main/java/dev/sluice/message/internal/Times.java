package dev.sluice.message.internal;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.text.EpochUnit;
import dev.sluice.message.internal.text.Text;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeParseException;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Parses times and durations, as people write them, into milliseconds. */
public final class Times {

    /** A clock that counts in floating point gives a fraction, and some JSON encoders an exponent. */
    private static final Pattern EPOCH = Pattern.compile("-?\\d{1,19}(?:\\.\\d{1,19})?(?:[eE]\\+?\\d{1,2})?");

    /** In a query string, the plus sign of an offset arrives as a space. */
    private static final Pattern DATE_TIME_OFFSET =
            Pattern.compile("(\\d{4}-\\d\\d-\\d\\d)[Tt ](\\d\\d:[\\d:.,]+) ?(?:[Zz]|UTC|([-+ ]\\d\\d[\\d:]*))");

    private static final Pattern AMOUNT = Pattern.compile("(\\d{1,11}(?:\\.\\d{1,6})?|\\d{12,15}(?=ms)) ?(ms|s|m|h|d)");
    private static final Map<String, Long> UNIT_MILLIS =
            Map.of("ms", 1L, "s", 1_000L, "m", 60_000L, "h", 3_600_000L, "d", 86_400_000L);

    private Times() {}

    public static long parseInstant(String field, String text) {
        try {
            if (EPOCH.matcher(text).matches()) {
                return checkUnit(
                        field,
                        new BigDecimal(text).setScale(0, RoundingMode.DOWN).longValueExact());
            }
            Matcher iso = DATE_TIME_OFFSET.matcher(text);
            if (!iso.matches()) {
                throw notATime(field, text);
            }
            return OffsetDateTime.of(
                            LocalDate.parse(iso.group(1)),
                            LocalTime.parse(iso.group(2).replace(',', '.')),
                            iso.group(3) == null
                                    ? ZoneOffset.UTC
                                    : ZoneOffset.of(iso.group(3).replace(' ', '+')))
                    .toInstant()
                    .toEpochMilli();
        } catch (DateTimeException | ArithmeticException e) {
            throw notATime(field, text);
        }
    }

    /** Returns the time, unless it is plainly not in milliseconds. */
    public static long checkUnit(String field, long epochMillis) {
        EpochUnit.check(field, epochMillis, InvalidMessageException::new);
        return epochMillis;
    }

    private static InvalidMessageException notATime(String field, String text) {
        return new InvalidMessageException(
                field,
                Text.quote(text) + " is not a time: use epoch milliseconds, or ISO 8601 with an offset,"
                        + " as in 2027-01-31T08:00:00Z");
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
