package dev.sluice.kafka.listener;

import dev.sluice.intake.Budget;
import dev.sluice.store.Scratch;

/** The budget for requests that are being read or wait for their sync. */
final class Memory {
    static final int MAX_REQUEST_BYTES = 32 << 20;

    /** A request of up to this size is read before it has its share, so that a sender that stalls holds none. */
    static final int SMALL_BYTES = 16 << 10;

    private static final int ORDINARY_BYTES = 2 << 20;
    private static final int BOOKKEEPING_BYTES = 1 << 10;

    final Scratch arrays = new Scratch(256 << 10);

    // Apart, so that large requests hold up no smaller ones.
    private final Budget small = new Budget(ORDINARY_BYTES);
    private final Budget ordinary = new Budget(4L * ORDINARY_BYTES);
    private final Budget large = new Budget(MAX_REQUEST_BYTES);

    /** {@code wake} runs when a share that was not granted at once is. */
    Share claim(int requestBytes, Runnable wake) {
        Budget budget = requestBytes <= SMALL_BYTES ? small : requestBytes <= ORDINARY_BYTES ? ordinary : large;
        Share share = new Share(budget, Math.max(requestBytes, BOOKKEEPING_BYTES));
        budget.claim(share.bytes, share::grant);
        share.wake = wake;
        return share;
    }

    /** One request's part of the budget. */
    static final class Share {
        private final Budget budget;
        private final int bytes;
        private Runnable wake = () -> {};
        private boolean granted;

        private Share(Budget budget, int bytes) {
            this.budget = budget;
            this.bytes = bytes;
        }

        private void grant() {
            granted = true;
            wake.run();
        }

        boolean isGranted() {
            return granted;
        }

        /** Accounts for what the request has grown into. Later ones wait until the action that this gives has run. */
        Runnable overdraw(int moreBytes) {
            budget.release(-moreBytes);
            return () -> budget.release(moreBytes);
        }

        void release() {
            if (granted) {
                budget.release(bytes);
            } else {
                wake = this::release;
            }
        }
    }
}
