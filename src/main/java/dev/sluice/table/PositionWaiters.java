package dev.sluice.table;

import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** Futures that complete when a local table has reached a position of its topic. Thread-safe. */
final class PositionWaiters {
    private record Waiter(long position, CompletableFuture<Boolean> reached) {}

    private final Set<Waiter> waiters = ConcurrentHashMap.newKeySet();

    /** The future's result is whether the position was reached. A caller that stops waiting completes it. */
    CompletableFuture<Boolean> add(long position) {
        Waiter waiter = new Waiter(position, new CompletableFuture<>());
        waiters.add(waiter);
        var unused = waiter.reached.whenComplete((result, error) -> waiters.remove(waiter));
        return waiter.reached;
    }

    void reach(long position) {
        for (Waiter waiter : waiters) {
            if (waiter.position <= position) {
                waiter.reached.complete(true);
            }
        }
    }

    void giveUp() {
        waiters.forEach(waiter -> waiter.reached.complete(false));
    }

    void fail(Throwable error) {
        waiters.forEach(waiter -> waiter.reached.completeExceptionally(error));
    }
}
