package dev.sluice.upstream.kafka.produce;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.apache.kafka.common.internals.KafkaFutureImpl;
import org.junit.jupiter.api.Test;

class AdminRequestBatcherTest {
    @Test
    void aThousandLookupsShareFewRequestsAndFailIndependently() {
        Queue<Map<Integer, KafkaFutureImpl<Integer>>> out = new ArrayDeque<>();
        AdminRequestBatcher<Integer, Integer> doubles = new AdminRequestBatcher<>(numbers -> {
            Map<Integer, KafkaFutureImpl<Integer>> request =
                    numbers.stream().collect(toMap(number -> number, number -> new KafkaFutureImpl<>()));
            out.add(request);
            return Map.copyOf(request);
        });
        List<CompletableFuture<Integer>> answers = IntStream.range(0, 1_000)
                .mapToObj(number -> doubles.get(number).toCompletableFuture().exceptionally(error -> -1))
                .toList();
        List<Integer> sizes = new ArrayList<>();
        while (!out.isEmpty()) {
            assertThat(out).hasSize(1);
            sizes.add(out.element().size());
            out.remove().forEach((number, result) -> {
                var unused = number == 70 ? result.completeExceptionally(new Exception()) : result.complete(2 * number);
            });
        }
        assertThat(sizes).containsExactly(1, 2, 4, 8, 16, 32, 64, 128, 256, 256, 233);
        IntStream.range(0, 1_000).forEach(i -> assertThat(answers.get(i)).isCompletedWithValue(i == 70 ? -1 : 2 * i));
        doubles.get(5);
        assertThat(out.remove()).containsOnlyKeys(5);
    }
}
