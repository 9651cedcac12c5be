package dev.sluice.upstream.kafka.produce;

import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import org.apache.kafka.common.KafkaFuture;

/**
 * Batches lookups of one kind for the admin client, which has only one request in flight at a time. Lookups made in the
 * meantime share the next request, so that many topics need few round trips. Thread-safe.
 */
final class AdminRequestBatcher<K, V> {
    private static final int MAX_BATCH_SIZE = 256;

    private final Function<List<K>, Map<K, KafkaFuture<V>>> request;
    private final Map<K, CompletableFuture<V>> waiting = new LinkedHashMap<>();
    private boolean requestInFlight;
    /** Starts small, so that some responses arrive before the timeout even on the slowest link. */
    private int batchSize = 1;

    AdminRequestBatcher(Function<List<K>, Map<K, KafkaFuture<V>>> request) {
        this.request = request;
    }

    CompletionStage<V> get(K key) {
        CompletableFuture<V> answer;
        synchronized (this) {
            answer = waiting.computeIfAbsent(key, unused -> new CompletableFuture<>());
            if (requestInFlight) {
                return answer;
            }
            requestInFlight = true;
        }
        sendNextRequest();
        return answer;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Errors reach the callers through their futures.
    private void sendNextRequest() {
        Map<K, CompletableFuture<V>> asked = takeNext();
        if (asked.isEmpty()) {
            return;
        }
        Map<K, KafkaFuture<V>> results = request.apply(List.copyOf(asked.keySet()));
        asked.forEach((key, answer) -> Objects.requireNonNull(results.get(key)).whenComplete((result, error) -> {
            if (error == null) {
                answer.complete(result);
            } else {
                answer.completeExceptionally(error);
            }
        }));
        CompletableFuture.allOf(asked.values().toArray(CompletableFuture<?>[]::new))
                .whenComplete((all, error) -> sendNextRequest());
    }

    private synchronized Map<K, CompletableFuture<V>> takeNext() {
        Map<K, CompletableFuture<V>> next = new HashMap<>();
        waiting.keySet().stream().limit(batchSize).toList().forEach(key -> next.put(key, waiting.remove(key)));
        requestInFlight = !next.isEmpty();
        batchSize = Math.min(MAX_BATCH_SIZE, Math.max(batchSize, 2 * next.size()));
        return next;
    }
}
