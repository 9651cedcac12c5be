package dev.sluice.forward;

import dev.sluice.runtime.Throwables;
import dev.sluice.upstream.OutboundBatch;
import dev.sluice.upstream.UpstreamException;
import io.smallrye.mutiny.Multi;
import io.smallrye.mutiny.subscription.BackPressureStrategy;
import io.smallrye.mutiny.subscription.MultiEmitter;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.Flow;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.eclipse.microprofile.reactive.messaging.Message;
import org.jspecify.annotations.Nullable;

/**
 * The {@link Multi} of batches for one connection. The connector signals demand, acks and nacks from any thread, and
 * this class passes them to the forwarder's thread, which is the only thread that may call it.
 */
final class OutboundStream {
    private final Executor forwarderThread;
    private final MultiEmitter<? super Message<OutboundBatch>> emitter;

    /** {@code onDemand} receives the number of batches that may be emitted, whenever the subscriber changes it. */
    OutboundStream(
            Flow.Subscriber<Message<OutboundBatch>> subscriber, Executor forwarderThread, LongConsumer onDemand) {
        this.forwarderThread = forwarderThread;
        this.emitter = subscribe(subscriber);
        Runnable reportDemand =
                () -> forwarderThread.execute(() -> onDemand.accept(emitter.isCancelled() ? 0 : emitter.requested()));
        emitter.onRequest(more -> reportDemand.run()).onCancellation(reportDemand);
        // The subscriber may have made its first request while it was subscribing.
        reportDemand.run();
    }

    /** The stream has no buffer, because a batch is read from the store only after it has been requested. */
    private static MultiEmitter<? super Message<OutboundBatch>> subscribe(
            Flow.Subscriber<Message<OutboundBatch>> subscriber) {
        CompletableFuture<MultiEmitter<? super Message<OutboundBatch>>> emitter = new CompletableFuture<>();
        Multi.createFrom()
                .<Message<OutboundBatch>>emitter(emitter::complete, BackPressureStrategy.ERROR)
                .subscribe(subscriber);
        return emitter.join();
    }

    /** Emits a batch. {@code outcome} is called at most once, with null for an ack or with the failure for a nack. */
    void emit(OutboundBatch batch, Consumer<@Nullable UpstreamException> outcome) {
        CompletableFuture<@Nullable UpstreamException> first = new CompletableFuture<>();
        var unused = first.thenAccept(failure -> forwarderThread.execute(() -> outcome.accept(failure)));
        emitter.emit(Message.of(batch, () -> report(first, null), error -> report(first, asUpstreamFailure(error))));
    }

    /** Ends the stream, which closes the connection. */
    void complete() {
        emitter.complete();
    }

    private static CompletionStage<Void> report(
            CompletableFuture<@Nullable UpstreamException> outcome, @Nullable UpstreamException failure) {
        outcome.complete(failure);
        return CompletableFuture.completedFuture(null);
    }

    private static UpstreamException asUpstreamFailure(Throwable error) {
        return error instanceof UpstreamException failure
                ? failure
                : new UpstreamException(UpstreamException.Scope.LINK, Throwables.rootMessage(error));
    }
}
