package dev.sluice.topic;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.Times;
import dev.sluice.runtime.TimeSource;
import java.util.regex.Pattern;

/**
 * A point in time as a user gives it.
 *
 * @param field the parameter that gave it, for errors
 * @param millis an age, or else epoch milliseconds
 */
public record Moment(String field, long millis, boolean isAge) {
    private static final Pattern AGE = Pattern.compile("[\\d.]+ ?[a-z]+|[Pp].*");

    /** Parses an age such as {@code 2h}, or a time. */
    public static Moment parse(String field, String text) {
        if (AGE.matcher(text).matches()) {
            return new Moment(field, Times.parseDuration(field, text), true);
        }
        try {
            return new Moment(field, Times.parseInstant(field, text), false);
        } catch (InvalidMessageException e) {
            throw new InvalidMessageException(field, e.reason() + "; or give an age, as in 2h");
        }
    }

    /** Returns the moment by the device's clock, which shows {@code now}. */
    long epochMillis(long now) {
        if (!isAge && now < TimeSource.EARLIEST_PLAUSIBLE) {
            throw new InvalidMessageException(
                    field, "the device's clock is not set; give an age, as in 2h, or a position");
        }
        return isAge ? now - millis : millis;
    }
}
