package dev.sluice.store;

import dev.sluice.message.ByteReader;
import dev.sluice.message.ByteWriter;
import java.util.concurrent.TimeUnit;

/** The store's time, which ignores steps of the wall clock and goes on from one start to the next. */
public final class Clocks {
    /** A longer gap is more likely a wrong clock than a device that was off. */
    private static final long LONGEST_PLAUSIBLE_OFF = TimeUnit.DAYS.toMillis(180);
    /** Two readings, each rounded down, can overstate the time between them by this much. */
    private static final long ROUNDING_MILLIS = 2;

    /**
     * One reading of every clock, in milliseconds.
     *
     * @param elapsed the time for which agents have run on this store; a ttl and retention follow it
     * @param off the time between those runs, as far as it is known
     */
    public record Now(long wall, long elapsed, long off) {
        /** The clock that {@code deliverAfter} follows. */
        public long delay() {
            return elapsed + off;
        }

        void write(ByteWriter out) {
            out.varint(wall).varint(elapsed).varint(off);
        }

        static Now read(ByteReader in) {
            return new Now(in.varint(), in.varint(), in.varint());
        }
    }

    private final TimeSource source;
    private final long elapsedAtMonotonicZero;
    private final long off;

    Clocks(TimeSource source, Now lastSaved) {
        this.source = source;
        long gap = source.wall() - lastSaved.wall;
        boolean plausible = lastSaved.wall >= TimeSource.EARLIEST_PLAUSIBLE && gap <= LONGEST_PLAUSIBLE_OFF;
        this.off = lastSaved.off + (plausible ? Math.max(0, gap - ROUNDING_MILLIS) : 0);
        this.elapsedAtMonotonicZero = lastSaved.elapsed - source.monotonic();
    }

    public Now now() {
        // In this order a pause between the two readings can only make a delay late, never early.
        long elapsed = elapsedAtMonotonicZero + source.monotonic();
        return new Now(source.wall(), elapsed, off);
    }
}
