package dev.sluice.client;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Turns the library's blocking calls into futures, and back. */
final class Futures {
    private Futures() {}

    static <T> CompletableFuture<T> runAsync(AgentCall<T> call) {
        CompletableFuture<T> result = new CompletableFuture<>();
        Thread thread = new Thread(
                () -> {
                    try {
                        result.complete(call.run());
                    } catch (SluiceException | RuntimeException e) {
                        result.completeExceptionally(e);
                    }
                },
                "sluice-call");
        thread.setDaemon(true);
        thread.start();
        return result;
    }

    static <T> T await(CompletableFuture<T> result) throws SluiceException {
        return await(result, Long.MAX_VALUE);
    }

    static <T> T await(CompletableFuture<T> result, long millis) throws SluiceException {
        try {
            return result.get(millis, TimeUnit.MILLISECONDS);
        } catch (InterruptedException e) {
            throw SluiceException.interrupted(e);
        } catch (ExecutionException e) {
            throw e.getCause() instanceof SluiceException known ? known : new SluiceException(e.toString(), e);
        } catch (TimeoutException e) {
            throw new SluiceException("no outcome within " + millis + " ms", e);
        }
    }
}
