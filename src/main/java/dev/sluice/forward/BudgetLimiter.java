package dev.sluice.forward;

/**
 * What a cluster's monthly budget allows its dispatcher. While some is left, no more than that is in flight, so that a
 * full window cannot overrun it. Once it is spent, only topics with a priority above 0 may send.
 */
final class BudgetLimiter {
    /** How often a dispatcher whose lanes wait for the budget checks whether a new month has begun. */
    static final long POLL_MILLIS = 1_000;

    /** Smaller batches would waste the last of the budget on headers and poor compression. */
    private static final long MIN_BATCH_BYTES = 16 << 10;

    private long bytesLeft = Long.MAX_VALUE;

    void update(long budgetBytesLeft) {
        bytesLeft = budgetBytesLeft;
    }

    boolean isSpent() {
        return bytesLeft == 0;
    }

    boolean allows(Lane lane) {
        return !isSpent() || lane.settings.priority() > 0;
    }

    /** Bytes in flight are not compressed yet, so this errs on the side of the budget. */
    boolean hasRoom(long bytesInFlight) {
        return isSpent() || bytesInFlight < bytesLeft;
    }

    long maxBatchBytes(long bytesInFlight) {
        return isSpent() ? Long.MAX_VALUE : Math.max(MIN_BATCH_BYTES, bytesLeft - bytesInFlight);
    }
}
