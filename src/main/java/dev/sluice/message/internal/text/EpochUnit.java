package dev.sluice.message.internal.text;

import java.util.function.BiFunction;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Recognizes an epoch time that should be in milliseconds, but is plainly in another unit. */
public final class EpochUnit {
    // A time from September 2001 until the year 2286 has 10 digits in seconds, 13 in milliseconds, 16 in microseconds
    // and 19 in nanoseconds.
    private static final long MIN_SECONDS = 1_000_000_000L;
    private static final long MIN_MICROS = MIN_SECONDS * 1_000_000;
    private static final long MIN_NANOS = MIN_MICROS * 1_000;

    private EpochUnit() {}

    /** Refuses a time that is plainly not in milliseconds, with an error that is made of the field and the reason. */
    public static void check(String field, long time, BiFunction<String, String, RuntimeException> error) {
        String mistake = mistakeIn(time);
        if (mistake != null) {
            throw error.apply(field, mistake);
        }
    }

    /** Returns why the number is not a time in milliseconds, or null if it may be one. */
    public static @Nullable String mistakeIn(long time) {
        return mistakeIn(time, System::currentTimeMillis);
    }

    static @Nullable String mistakeIn(long time, LongSupplier wallClock) {
        if (time >= MIN_NANOS) {
            return explain(time, "nanoseconds", "divide it by 1,000,000");
        }
        if (time >= MIN_MICROS && time < 10 * MIN_MICROS) {
            return explain(time, "microseconds", "divide it by 1,000");
        }
        // A clock that was never set counts from 1970, so on such a device ten digits are a real time in milliseconds.
        if (time >= MIN_SECONDS && time < 10 * MIN_SECONDS && wallClock.getAsLong() >= 10 * MIN_SECONDS) {
            return explain(time, "seconds", "multiply it by 1,000");
        }
        return null;
    }

    private static String explain(long time, String unit, String advice) {
        return time + " looks like epoch " + unit + ", but times are in milliseconds; " + advice;
    }
}
