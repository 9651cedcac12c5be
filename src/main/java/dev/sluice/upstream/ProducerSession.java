package dev.sluice.upstream;

import dev.sluice.runtime.Threads;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.Flow;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.eclipse.microprofile.reactive.messaging.Message;

/**
 * The base class of a connector's subscriber. One subscription is one connection to the cluster. A session has its own
 * thread, on which it may block, and sends each topic's batches in order. After one batch fails, the session sends
 * nothing more.
 */
public abstract class ProducerSession implements Flow.Subscriber<Message<OutboundBatch>> {
    private static final CompletableFuture<Void> DONE = CompletableFuture.completedFuture(null);
    /**
     * One batch in progress and one ready. More would delay an urgent batch and give the garbage collector more to
     * copy.
     */
    private static final int PREFETCH = 2;

    protected final ClusterContext context;
    private final ScheduledThreadPoolExecutor thread;
    private final Map<String, CompletableFuture<?>> lastSendByTopic = new HashMap<>();
    private final AtomicBoolean ended = new AtomicBoolean();
    private Runnable requestMore = () -> {};
    private volatile boolean failed;

    protected ProducerSession(ClusterContext context) {
        this.context = context;
        this.thread = new ScheduledThreadPoolExecutor(
                1,
                task -> Threads.daemon("sluice-" + context.settings().type(), task),
                new ThreadPoolExecutor.DiscardPolicy());
    }

    /** Completes once the cluster is known to be ready for the topic. */
    protected abstract CompletionStage<?> probe(String topic) throws Exception;

    /** Starts sending a batch, and completes when the topic's next batch may follow. The ack or nack may come later. */
    protected abstract CompletionStage<?> send(Message<OutboundBatch> outbound) throws Exception;

    /** Translates an error of the broker's client into a message for the user. */
    protected abstract UpstreamException translate(Throwable error);

    /** Called on the forwarder's thread as soon as the subscription ends. Must not block. */
    protected void onClosing() {}

    /** Closes the connection without waiting for acks. The session's thread may still be running. */
    protected abstract void disconnect();

    /**
     * Frees the remaining resources after the session's thread has ended. That thread may have connected after {@link
     * #disconnect}.
     */
    protected void release() {
        disconnect();
    }

    /** The session's thread. */
    public final Executor executor() {
        return thread;
    }

    /** Returns a future that completes on the session's thread after the delay. */
    public final CompletableFuture<Void> delay(long millis) {
        return CompletableFuture.runAsync(() -> {}, delayedExecutor(millis));
    }

    public final Executor delayedExecutor(long millis) {
        return task -> {
            var unused = thread.schedule(task, millis, TimeUnit.MILLISECONDS);
        };
    }

    /** Runs {@code next} immediately if {@code first} is done, and otherwise later on the session's thread. */
    public final CompletableFuture<?> then(CompletableFuture<?> first, Supplier<CompletableFuture<?>> next) {
        return first.isDone()
                ? first.thenCompose(done -> next.get())
                : first.thenComposeAsync(done -> next.get(), thread);
    }

    public final boolean isTerminated() {
        return failed || ended.get();
    }

    /** Nacks the batch and stops all later batches. */
    public final void fail(Message<OutboundBatch> outbound, Throwable error) {
        failed = true;
        nack(outbound, error);
    }

    @Override
    public final void onSubscribe(Flow.Subscription subscription) {
        requestMore = () -> subscription.request(1);
        subscription.request(PREFETCH);
    }

    @Override
    public final void onNext(Message<OutboundBatch> outbound) {
        try {
            thread.execute(() -> {
                if (outbound.getPayload().isProbe()) {
                    startProbe(outbound);
                } else {
                    enqueue(outbound);
                }
                requestMore.run();
            });
        } catch (OutOfMemoryError e) {
            // A subscriber that throws gets no further signal, so nothing else would close this connection.
            onComplete();
            throw e;
        }
    }

    private void startProbe(Message<OutboundBatch> outbound) {
        var unused = attempt(() -> probe(outbound.getPayload().topic())).whenComplete((ready, error) -> {
            if (error == null) {
                outbound.ack();
            } else {
                nack(outbound, error);
            }
        });
    }

    private void enqueue(Message<OutboundBatch> outbound) {
        String topic = outbound.getPayload().topic();
        CompletableFuture<?> sent =
                then(lastSendByTopic.getOrDefault(topic, DONE), () -> attempt(() -> send(outbound)));
        lastSendByTopic.put(topic, sent.whenComplete((done, error) -> {
            if (error != null) {
                fail(outbound, error);
            }
        }));
    }

    private CompletableFuture<?> attempt(Callable<CompletionStage<?>> step) {
        try {
            return isTerminated() ? new CompletableFuture<>() : step.call().toCompletableFuture();
        } catch (Exception | LinkageError e) {
            return CompletableFuture.failedFuture(e);
        }
    }

    private void nack(Message<OutboundBatch> outbound, Throwable error) {
        outbound.nack(UpstreamException.findIn(error).orElseGet(() -> translate(error)));
    }

    @Override
    public final void onError(Throwable error) {
        onComplete();
    }

    @Override
    public final void onComplete() {
        if (!ended.getAndSet(true)) {
            onClosing();
            // Close on another thread: the session's thread may be blocked in the client, or may still be creating it.
            Threads.daemon("sluice-closer", this::shutDown).start();
        }
    }

    private void shutDown() {
        disconnect();
        thread.shutdownNow();
        try {
            thread.awaitTermination(1, TimeUnit.HOURS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        release();
    }
}
