package dev.sluice.table.decode;

import java.util.LinkedHashSet;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * Limits how often one table asks the registry again for schemas that it has refused. Any binary payload that begins
 * with a zero byte seems to have a schema id, so a table may wait for thousands, and each request costs a TLS handshake
 * on a link that may be metered. Times are on the monotonic clock. Thread-safe.
 */
final class RefusalLimiter {
    private static final long MILLIS_PER_REFUSAL = TimeUnit.MINUTES.toMillis(1);
    private static final int BURST_REFUSALS = 30;
    private static final long MAX_PAUSE_MILLIS = TimeUnit.DAYS.toMillis(1);
    private static final int MAX_NEW_IDS = 100;

    /** The ids of the latest messages, which may be requested even during a pause. */
    private final Set<String> newIds = new LinkedHashSet<>();

    private long pausedUntil = Long.MIN_VALUE;

    synchronized long pausedUntil() {
        return pausedUntil;
    }

    synchronized void addNew(String id) {
        if (newIds.add(id) && newIds.size() > MAX_NEW_IDS) {
            newIds.remove(newIds.iterator().next());
        }
    }

    synchronized boolean isNew(String id) {
        return newIds.contains(id);
    }

    synchronized void onAnswer(String id, boolean isRefusal, long now) {
        newIds.remove(id);
        if (isRefusal) {
            long from = Math.max(pausedUntil, now - BURST_REFUSALS * MILLIS_PER_REFUSAL);
            pausedUntil = Math.min(from + MILLIS_PER_REFUSAL, now + MAX_PAUSE_MILLIS);
        }
    }

    synchronized void reset() {
        pausedUntil = Long.MIN_VALUE;
        newIds.clear();
    }
}
