package dev.sluice.monitor;

import dev.sluice.message.Json;
import dev.sluice.store.TopicState;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The last hour, in memory: each cluster's totals throughout, and each topic's for two samples. Thread-safe. */
final class Trend {
    static final long SAMPLE_MILLIS = TimeUnit.SECONDS.toMillis(10);
    private static final long KEPT_MILLIS = TimeUnit.HOURS.toMillis(1);

    /** The store's size falls whenever its log is flushed and compressed, so a forecast needs a long look back. */
    private static final long FORECAST_MILLIS = TimeUnit.MINUTES.toMillis(10);

    private record Sample(long at, long usedBytes, Map<String, Tally> clusters) {
        Sample(Snapshot counts, long usedBytes) {
            this(counts.at(), usedBytes, counts.clusters());
        }

        Tally cluster(String name) {
            return clusters.getOrDefault(name, Tally.NONE);
        }
    }

    private final Deque<Sample> samples = new ArrayDeque<>();
    private Snapshot older;
    private Snapshot newer;

    Trend(Snapshot first, long usedBytes) {
        older = newer = first;
        samples.add(new Sample(first, usedBytes));
    }

    synchronized void add(Snapshot counts, long usedBytes) {
        older = newer;
        newer = counts;
        samples.add(new Sample(counts, usedBytes));
        while (samples.getFirst().at < counts.at() - KEPT_MILLIS) {
            samples.removeFirst();
        }
    }

    synchronized Snapshot latest() {
        return newer;
    }

    /** What rates are measured from: one to two samples ago. */
    synchronized Snapshot baseline() {
        return older;
    }

    /** How long the free bytes last, if the store is growing because its backlog is. */
    synchronized @Nullable Long fullInMillis(Snapshot counts, long usedBytes, long freeBytes) {
        Sample now = new Sample(counts, usedBytes);
        Sample before = samples.stream()
                .filter(sample -> sample.at >= now.at - FORECAST_MILLIS)
                .findFirst()
                .orElse(now);
        long grown = usedBytes - before.usedBytes;
        boolean filling = grown > 0 && now.clusters.keySet().stream().anyMatch(name -> isPilingUp(name, before, now));
        return filling && now.at - before.at >= SAMPLE_MILLIS
                ? (Long) Math.round((double) freeBytes * (now.at - before.at) / grown)
                : null;
    }

    /** What is merely in flight is no backlog: a tenth or more of what came in must have stayed, and not be leaving. */
    private boolean isPilingUp(String cluster, Sample before, Sample now) {
        Tally change = now.cluster(cluster).minus(before.cluster(cluster));
        return change.pending() > 0
                && change.pending() >= change.accepted() / 10
                && now.cluster(cluster).pending() >= older.cluster(cluster).pending();
    }

    /** Every sample and then the present, oldest first. */
    synchronized List<Json> describe(Snapshot counts, long usedBytes) {
        return Stream.concat(samples.stream(), Stream.of(new Sample(counts, usedBytes)))
                .map(sample -> new Json()
                        .put("ageMillis", Math.max(0, counts.at() - sample.at))
                        .put("usedBytes", sample.usedBytes)
                        .put("clusters", describe(sample.clusters)))
                .toList();
    }

    private static Json describe(Map<String, Tally> clusters) {
        Json all = new Json();
        clusters.forEach((name, tally) -> all.put(
                name,
                TopicState.isStandIn(name)
                        ? null
                        : new Json()
                                .put("pending", tally.pending())
                                .put("accepted", tally.accepted())
                                .put("delivered", tally.delivered())));
        return all;
    }
}
