package dev.sluice.upstream;

import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * Users' requests that a mirror catch up with its topic now. The connector completes a request when the mirror has
 * acked all messages that the topic had when the request was made. Requests outlive connections. Thread-safe.
 */
public final class RefreshQueue {
    private final Queue<CompletableFuture<Boolean>> pending = new ConcurrentLinkedQueue<>();
    private volatile Runnable wakeUp = () -> {};

    /** Adds a request. A caller that stops waiting withdraws the request by completing the future. */
    public CompletableFuture<?> add() {
        CompletableFuture<Boolean> request = new CompletableFuture<>();
        pending.add(request);
        var unused = request.whenComplete((result, error) -> pending.removeIf(CompletableFuture::isDone));
        wakeReader();
        return request;
    }

    /** Makes the connector emit its next page without waiting for messages. */
    public void wakeReader() {
        wakeUp.run();
    }

    void onWakeUp(Runnable action) {
        wakeUp = action;
    }

    boolean isEmpty() {
        return pending.isEmpty();
    }

    List<CompletableFuture<Boolean>> snapshot() {
        return List.copyOf(pending);
    }
}
