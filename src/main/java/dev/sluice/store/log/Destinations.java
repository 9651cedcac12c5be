package dev.sluice.store.log;

import dev.sluice.message.Message;
import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * The clusters that the messages of a chunk go to.
 *
 * @param defaults the clusters of the messages that have no tags
 * @param counts the number of messages for each cluster
 * @param local the number of messages that go to no cluster
 */
public record Destinations(List<String> defaults, Map<String, Integer> counts, int local) {
    public int countFor(String cluster) {
        return counts.getOrDefault(cluster, 0);
    }

    public boolean includes(Message message, String cluster) {
        return of(message, defaults).contains(cluster) && counts.containsKey(cluster);
    }

    static List<String> of(Message message, List<String> defaults) {
        if (message.isReplicationDisabled()) {
            return List.of();
        }
        return message.getReplicationClusters().isEmpty() ? defaults : message.getReplicationClusters();
    }

    Destinations plus(Destinations other) {
        Map<String, Integer> sum = new HashMap<>(counts);
        other.counts.forEach((cluster, count) -> sum.merge(cluster, count, Integer::sum));
        return new Destinations(defaults, sum, local + other.local);
    }

    /** Returns these destinations with the placeholder replaced by the given clusters. */
    Destinations bind(String placeholder, List<String> clusters) {
        int waiting = countFor(placeholder);
        Map<String, Integer> bound = new HashMap<>(counts);
        bound.remove(placeholder);
        if (waiting > 0) {
            clusters.forEach(cluster -> bound.merge(cluster, waiting, Integer::sum));
        }
        return new Destinations(clusters, bound, clusters.isEmpty() ? local + waiting : local);
    }

    void write(ByteWriter out) {
        out.list(defaults, out::text);
        out.list(
                new TreeMap<>(counts).entrySet(),
                count -> out.text(count.getKey()).varint(count.getValue()));
        out.varint(local);
    }

    static Destinations read(ByteReader in) {
        List<String> defaults = in.list(in::text);
        Map<String, Integer> counts = new HashMap<>();
        for (int left = in.count(); left > 0; left--) {
            counts.put(in.text(), in.count());
        }
        return new Destinations(defaults, counts, in.count());
    }
}
