package dev.sluice.blackbox.reload;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.History;
import dev.sluice.testing.Upstream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;

/** A topic whose clusters the reloads change. It records where each request may go, and checks where it went. */
final class MovingTopic {
    /**
     * A request may follow any of the settings that were in force, or on their way, between its start and its answer.
     */
    private record Request(int first, int last, List<Set<String>> allowed) {}

    final History history;
    private final List<Request> requests = new ArrayList<>();
    private final List<Set<String>> destinations = new CopyOnWriteArrayList<>();
    private volatile int oldestInForce;

    MovingTopic(History history) {
        this.history = history;
    }

    /** Call it before a reload. */
    void mayAlsoSendTo(List<String> clusters) {
        destinations.add(clusters.equals(List.of("none")) ? Set.of() : Set.copyOf(clusters));
    }

    /** Call it once the reload has been answered. */
    void sendsTo(List<String> clusters) {
        mayAlsoSendTo(clusters);
        oldestInForce = destinations.size() - 1;
    }

    void send(AgentProcess agent, int count) {
        int oldest = oldestInForce;
        history.send(agent, count);
        int last = history.lastAcknowledged();
        requests.add(new Request(
                last - count + 1, last, destinations.stream().skip(oldest).toList()));
    }

    void check(Map<String, Upstream> clusters) {
        Map<String, Set<String>> arrived = new HashMap<>();
        clusters.forEach((name, upstream) -> {
            history.countLost(upstream);
            upstream.values(history.topic)
                    .forEach(value -> arrived.computeIfAbsent(value, unused -> new HashSet<>())
                            .add(name));
        });
        assertThat(requests).isNotEmpty();
        for (Request request : requests) {
            List<Set<String>> actual = IntStream.rangeClosed(request.first, request.last)
                    .mapToObj(number -> arrived.getOrDefault(History.value(number), Set.of()))
                    .distinct()
                    .toList();
            assertThat(actual).as("the clusters of %s", request).hasSize(1).isSubsetOf(request.allowed);
        }
    }
}
