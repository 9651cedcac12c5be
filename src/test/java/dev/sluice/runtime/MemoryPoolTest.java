package dev.sluice.runtime;

import static dev.sluice.testing.Harness.unchecked;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.runtime.MemoryPool.Reservation;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MemoryPoolTest {
    private final MemoryPool pool = new MemoryPool(100);
    private final List<String> granted = new ArrayList<>();

    private Reservation reserve(String name, long bytes) {
        return pool.reserve(bytes, () -> granted.add(name));
    }

    @Test
    void smallReservationsDoNotOvertakeALargeOne() {
        Reservation holder = reserve("holder", 60);
        Reservation large = reserve("large", 1_000);
        reserve("small", 10);
        assertThat(pool.tryReserve(10)).isNull();
        assertThat(holder.tryResize(61)).isFalse();

        holder.close();
        assertThat(granted).as("one that is larger than the pool runs alone").containsExactly("large");
        large.close();
        large.close();
        assertThat(granted).containsExactly("large", "small");
        assertThat(pool.usedBytes()).isEqualTo(10);
    }

    @Test
    void aWaiterThatLeavesHoldsUpNobody() {
        reserve("holder", 60);
        Reservation quitter = reserve("quitter", 60);
        reserve("next", 40);
        quitter.close();
        assertThat(granted).containsExactly("next");
        assertThat(pool.hasWaiters()).isFalse();
    }

    @Test
    void anOverdraftMustBeRepaidFirst() {
        Reservation surprise = pool.charge(150);
        reserve("next", 10);
        surprise.resize(91);
        assertThat(granted).isEmpty();
        surprise.resize(90);
        assertThat(granted).containsExactly("next");
    }

    @Test
    void reservationsWithPriorityGoFirstAndKeepTheirOrder() {
        Reservation holder = reserve("holder", 100);
        reserve("ordinary", 10);
        List.of("first", "second").forEach(name -> pool.reserveWithPriority(10, () -> granted.add(name)));
        holder.close();
        assertThat(granted).containsExactly("first", "second", "ordinary");
    }

    @Test
    void priorityDoesNotStarveAnOrdinaryWaiter() {
        Reservation holder = reserve("holder", 80);
        Reservation large = reserve("large", 100);
        for (int i = 0; i < MemoryPool.MAX_OVERTAKES; i++) {
            try (Reservation step = pool.reserveWithPriority(10, () -> {})) {
                assertThat(step.isGranted()).isTrue();
            }
        }
        pool.reserveWithPriority(10, () -> granted.add("step"));
        holder.close();
        assertThat(granted).containsExactly("large");
        large.close();
        assertThat(granted).containsExactly("large", "step");
    }

    @Test
    void threadsNeverExceedThePoolAndAllFinish() {
        AtomicLong peak = new AtomicLong();
        List<CompletableFuture<Void>> workers = IntStream.range(0, 4)
                .mapToObj(seed -> CompletableFuture.runAsync(
                        () -> new Random(seed).ints(2_000, 1, 101).forEach(bytes -> {
                            Reservation held = unchecked(() -> pool.await(bytes));
                            peak.accumulateAndGet(pool.usedBytes(), Math::max);
                            held.close();
                        }),
                        task -> new Thread(task).start()))
                .toList();
        assertThat(workers).allSatisfy(worker -> assertThat(worker).succeedsWithin(Duration.ofMinutes(1)));
        assertThat(peak).hasValue(100);
        assertThat(pool.usedBytes()).isZero();
    }

    @ParameterizedTest
    @ValueSource(longs = {96 << 20, 192 << 20, 1 << 30})
    void thePoolsAndTheCacheLeaveRoomForTheRuntime(long maxBytes) {
        MemoryBudget budget = new MemoryBudget(maxBytes);
        long pools =
                budget.pools().values().stream().mapToLong(MemoryPool::capacity).sum()
                        - budget.chunkedMessages().capacity();
        assertThat(maxBytes - pools - budget.cacheBytes()).isBetween(52L << 20, 53L << 20);
        assertThat(budget.cacheBytes()).isEqualTo((4 << 20) + Math.max(0, maxBytes - (192 << 20)) / 2);
    }
}
