package dev.sluice.monitor;

import dev.sluice.message.internal.Json;
import java.util.Comparator;

/** The status as it goes upstream, cut to a size that does not grow with the number of topics. */
final class StatusSummary {
    private static final int MAX_TOPICS = 10;

    private StatusSummary() {}

    /** Changes the status, and gives it back. */
    static Json of(Json status) {
        Json clusters = status.object("clusters");
        for (String name : clusters.names()) {
            Json cluster = clusters.object(name);
            cluster.put("topics", worst(cluster.object("topics")));
        }
        return status.put("topics", largest(status.object("topics")));
    }

    private static Json worst(Json lanes) {
        return first(
                lanes,
                Comparator.<Json, Boolean>comparing(lane -> !lane.has("error"))
                        .thenComparingLong(lane -> -lane.number("pending")));
    }

    private static Json largest(Json topics) {
        return first(topics, Comparator.comparingLong(topic -> -topic.number("stored")));
    }

    private static Json first(Json byName, Comparator<Json> order) {
        Json kept = new Json();
        byName.names().stream()
                .sorted(Comparator.comparing(byName::object, order))
                .limit(MAX_TOPICS)
                .forEach(name -> kept.put(name, byName.object(name)));
        return kept;
    }
}
