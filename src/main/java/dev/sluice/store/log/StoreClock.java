package dev.sluice.store.log;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.runtime.TimeSource;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.KeyValueView;
import dev.sluice.store.rocks.Keys;
import dev.sluice.store.rocks.WriteBatch;
import java.util.concurrent.TimeUnit;

/** The store's own clock, which ignores steps of the wall clock and continues from one run to the next. */
public final class StoreClock {
    /** A longer gap between two runs is more likely a wrong clock than a device that was switched off. */
    public static final long MAX_PLAUSIBLE_DOWNTIME_MILLIS = TimeUnit.DAYS.toMillis(180);
    /** Two readings, each rounded down, can overstate the time between them by this much. */
    private static final long ROUNDING_MILLIS = 2;

    /**
     * The values of all clocks at one moment, in milliseconds.
     *
     * @param elapsed the total time for which agents have run on this store. Ttl and retention are measured with it.
     * @param downtime the total time between those runs, as far as it is known
     */
    public record Reading(long wall, long elapsed, long downtime) {
        /** Returns the delay clock, with which {@code deliverAfter} is measured. */
        public long delay() {
            return elapsed + downtime;
        }
    }

    private final TimeSource source;
    private final long elapsedAtMonotonicZero;
    private final long downtime;
    private final long openedAt;

    /** Continues from the time of the last commit in the database. */
    public StoreClock(TimeSource source, KeyValueView database) {
        ClockRecord lastSaved = ClockRecord.read(database);
        this.source = source;
        long gap = source.wall() - lastSaved.wall();
        boolean plausible = isPlausibleDowntime(lastSaved.wall(), lastSaved.wall() + gap);
        this.downtime = lastSaved.downtime() + (plausible ? Math.max(0, gap - ROUNDING_MILLIS) : 0);
        this.openedAt = lastSaved.elapsed();
        this.elapsedAtMonotonicZero = lastSaved.elapsed() - source.monotonic();
    }

    /** Returns whether the difference of two readings of a wall clock can be taken for the time between them. */
    public static boolean isPlausibleDowntime(long earlierWall, long laterWall) {
        return earlierWall >= TimeSource.EARLIEST_PLAUSIBLE && laterWall - earlierWall <= MAX_PLAUSIBLE_DOWNTIME_MILLIS;
    }

    /** Returns the time of the last commit in a database. */
    public static Reading lastSaved(KeyValueView database) {
        ClockRecord saved = ClockRecord.read(database);
        return new Reading(saved.wall(), saved.elapsed(), saved.downtime());
    }

    /**
     * Returns how long ago a batch became due. Only the wall clock can measure the time for which the agent was down.
     */
    public long ageMillis(long appendedAt, long acceptedAt) {
        Reading now = now();
        boolean useWallClock = appendedAt <= openedAt && acceptedAt >= TimeSource.EARLIEST_PLAUSIBLE;
        return Math.max(now.elapsed() - appendedAt, useWallClock ? now.wall() - acceptedAt : 0);
    }

    public Reading now() {
        // The monotonic clock is read first. A pause between the two readings can then make a delay late, but never
        // early.
        long elapsed = elapsedAtMonotonicZero + source.monotonic();
        return new Reading(source.wall(), elapsed, downtime);
    }

    /**
     * The record that every commit writes, so that the store's clock continues after a restart.
     *
     * @param nextDelayNumber the number that the next delayed message gets
     */
    record ClockRecord(long wall, long elapsed, long downtime, long nextDelayNumber) {
        static ClockRecord read(KeyValueView view) {
            byte[] value = view.get(ColumnFamily.DEFAULT, Keys.CLOCK);
            if (value == null) {
                return new ClockRecord(0, 0, 0, 0);
            }
            ByteReader in = new ByteReader(value);
            return new ClockRecord(in.varint(), in.varint(), in.varint(), in.varint());
        }

        void writeTo(WriteBatch writes) {
            ByteWriter out = new ByteWriter()
                    .varint(wall)
                    .varint(elapsed)
                    .varint(downtime)
                    .varint(nextDelayNumber);
            writes.put(ColumnFamily.DEFAULT, Keys.CLOCK, out.toArray());
        }

        ClockRecord atLeast(long minElapsed, long minDelayNumber) {
            return new ClockRecord(
                    wall, Math.max(minElapsed, elapsed), downtime, Math.max(minDelayNumber, nextDelayNumber));
        }
    }
}
