package dev.sluice.table;

import dev.sluice.runtime.MemoryPool;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;

/**
 * Keeps what the watches of all tables have yet to read within their pool, by dropping watches: first those that have
 * stopped reading, and then those that lag most. The largest change may exceed the pool, so that a message of any legal
 * size can pass. This object's lock also guards every {@link ChangeLog}, and is taken after a table's lock.
 */
final class WatchMemory {
    private static final long STALLED_NANOS = TimeUnit.SECONDS.toNanos(1);

    private record Laggard(Watch watch, boolean stalled, long heldBytes) {}

    private final MemoryPool.Reservation reservation;
    private final Set<Watch> watches = new HashSet<>();
    /** How many changes there are of each size. */
    private final NavigableMap<Long, Integer> changeSizes = new TreeMap<>();

    WatchMemory(MemoryPool pool) {
        this.reservation = pool.charge(0);
    }

    synchronized void register(Watch watch) {
        watches.add(watch);
    }

    synchronized void unregister(Watch watch) {
        watches.remove(watch);
    }

    /** A negative number releases memory. */
    synchronized void charge(long bytes) {
        reservation.resize(reservation.bytes() + bytes);
    }

    synchronized void chargeChange(long bytes) {
        charge(bytes);
        changeSizes.merge(bytes, 1, Integer::sum);
    }

    synchronized void releaseChange(long bytes) {
        charge(-bytes);
        changeSizes.computeIfPresent(bytes, (size, count) -> count == 1 ? null : count - 1);
    }

    /** Drops watches until the rest fit. {@code isSpared} names those that have had no chance to read yet. */
    void dropLaggards(Predicate<Watch> isSpared) {
        // Closing a snapshot may wait for the disk, so it happens outside the lock.
        detachLaggards(isSpared).forEach(Watch::finishDrop);
    }

    private synchronized List<Watch> detachLaggards(Predicate<Watch> isSpared) {
        if (fits()) {
            return List.of();
        }
        String reason = "this watcher is too slow: all watchers together may fall "
                + reservation.pool().capacity() + " bytes behind";
        List<Watch> detached = new ArrayList<>();
        for (Laggard laggard : worstFirst(isSpared)) {
            if (!fits()) {
                laggard.watch.detach(reason);
                detached.add(laggard.watch);
            }
        }
        return detached;
    }

    private boolean fits() {
        long largestChangeBytes = changeSizes.isEmpty() ? 0 : changeSizes.lastKey();
        return reservation.bytes() - largestChangeBytes <= reservation.pool().capacity();
    }

    private List<Laggard> worstFirst(Predicate<Watch> isSpared) {
        long now = System.nanoTime();
        return watches.stream()
                .filter(isSpared.negate())
                .map(watch -> new Laggard(watch, watch.idleNanos(now) >= STALLED_NANOS, watch.heldBytes()))
                .filter(laggard -> laggard.heldBytes > 0)
                .sorted(Comparator.comparing(Laggard::stalled)
                        .thenComparingLong(Laggard::heldBytes)
                        .reversed())
                .toList();
    }
}
