package dev.sluice.server.kafka.protocol;

import dev.sluice.runtime.BufferPool;
import dev.sluice.runtime.ListenerBudget;

/** Bounds the memory of requests that are being read or are waiting for their sync. */
public final class RequestMemoryPool {
    public static final int MAX_REQUEST_BYTES = 32 << 20;

    /**
     * A request of up to this size is read before memory is reserved for it, so that a stalled client blocks no other.
     */
    public static final int SMALL_REQUEST_BYTES = 16 << 10;

    private static final int MEDIUM_REQUEST_BYTES = 2 << 20;
    private static final int MIN_RESERVATION_BYTES = 1 << 10;

    private final BufferPool arrays = new BufferPool(256 << 10);

    // Separate budgets, so that large requests do not delay smaller ones.
    private final ListenerBudget small = new ListenerBudget(MEDIUM_REQUEST_BYTES);
    private final ListenerBudget medium = new ListenerBudget(4L * MEDIUM_REQUEST_BYTES);
    private final ListenerBudget large = new ListenerBudget(MAX_REQUEST_BYTES);

    /** Reserves memory for a request. If the reservation is not granted at once, {@code onGranted} runs when it is. */
    Reservation reserve(int requestBytes, Runnable onGranted) {
        ListenerBudget budget =
                requestBytes <= SMALL_REQUEST_BYTES ? small : requestBytes <= MEDIUM_REQUEST_BYTES ? medium : large;
        Reservation reservation = new Reservation(budget, Math.max(requestBytes, MIN_RESERVATION_BYTES));
        budget.reserve(reservation.bytes, reservation::grant);
        reservation.onGranted = onGranted;
        return reservation;
    }

    byte[] acquireArray(int length) {
        return arrays.acquire(length);
    }

    /** Takes back a frame's array once its request has been parsed. The reservation lasts until the response. */
    public void releaseArray(byte[] array) {
        arrays.release(array);
    }

    /** One request's part of the budget. */
    public static final class Reservation {
        private final ListenerBudget budget;
        private final int bytes;
        private Runnable onGranted = () -> {};
        private boolean granted;

        private Reservation(ListenerBudget budget, int bytes) {
            this.budget = budget;
            this.bytes = bytes;
        }

        private void grant() {
            granted = true;
            onGranted.run();
        }

        boolean isGranted() {
            return granted;
        }

        /**
         * Adds the memory of the decoded request, even beyond the budget. Later requests may have to wait until the
         * returned action releases it.
         */
        public Runnable overcommit(int moreBytes) {
            budget.release(-moreBytes);
            return () -> budget.release(moreBytes);
        }

        public void release() {
            if (granted) {
                budget.release(bytes);
            } else {
                onGranted = this::release;
            }
        }
    }
}
