package dev.sluice.monitor;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * How far a flush has got with the messages that were pending at its start.
 *
 * @param undelivered the messages that have since expired, been dropped or lost, or become dead letters
 * @param clusters the clusters for which messages remain
 * @param done true if none remains, false if the flush has timed out, and null while it goes on
 */
public record FlushStatus(
        long remaining,
        long undelivered,
        Map<String, Cluster> clusters,
        @Nullable Boolean done) {
    public record Cluster(long remaining, @Nullable String error) {}
}
