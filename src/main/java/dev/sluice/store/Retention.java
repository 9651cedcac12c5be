package dev.sluice.store;

/**
 * How long a topic's messages stay readable although no cluster needs them, counted from when they joined the log.
 *
 * @param localMillis for those that go to no cluster
 */
public record Retention(long millis, long localMillis) {
    long of(Batch batch) {
        return batch.chunk().destinations().local() > 0 ? Math.max(millis, localMillis) : millis;
    }
}
