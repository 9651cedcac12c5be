package dev.sluice.kafka;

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
 * One kind of question to the admin client, which has only one request out at a time. What is asked meanwhile shares the
 * next, so that many topics do not take as many round trips. Any thread may call it.
 */
final class Questions<K, V> {
    private static final int MAX_AT_ONCE = 256;

    private final Function<List<K>, Map<K, KafkaFuture<V>>> request;
    private final Map<K, CompletableFuture<V>> waiting = new LinkedHashMap<>();
    private boolean asking;
    /** Starts small, so that even on the slowest link some answers come before the timeout. */
    private int atOnce = 1;

    Questions(Function<List<K>, Map<K, KafkaFuture<V>>> request) {
        this.request = request;
    }

    CompletionStage<V> ask(K subject) {
        CompletableFuture<V> answer;
        synchronized (this) {
            answer = waiting.computeIfAbsent(subject, unused -> new CompletableFuture<>());
            if (asking) {
                return answer;
            }
            asking = true;
        }
        askNext();
        return answer;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The answers carry the errors.
    private void askNext() {
        Map<K, CompletableFuture<V>> asked = takeNext();
        if (asked.isEmpty()) {
            return;
        }
        Map<K, KafkaFuture<V>> results = request.apply(List.copyOf(asked.keySet()));
        asked.forEach((subject, answer) -> Objects.requireNonNull(results.get(subject))
                .whenComplete((result, error) -> {
                    if (error == null) {
                        answer.complete(result);
                    } else {
                        answer.completeExceptionally(error);
                    }
                }));
        CompletableFuture.allOf(asked.values().toArray(CompletableFuture<?>[]::new))
                .whenComplete((all, error) -> askNext());
    }

    private synchronized Map<K, CompletableFuture<V>> takeNext() {
        Map<K, CompletableFuture<V>> next = new HashMap<>();
        waiting.keySet().stream().limit(atOnce).toList().forEach(subject -> next.put(subject, waiting.remove(subject)));
        asking = !next.isEmpty();
        atOnce = Math.min(MAX_AT_ONCE, Math.max(atOnce, 2 * next.size()));
        return next;
    }
}
