package dev.sluice.forward;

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
 * The part of a connector that all share: one subscription, which is one connection. It has a thread of its own, on
 * which it may block, and gives each topic's parcels their turn in order. Once a parcel fails, nothing more is sent.
 */
public abstract class Session implements Flow.Subscriber<Message<Parcel>> {
    protected static final CompletableFuture<Void> DONE = CompletableFuture.completedFuture(null);
    /** The next parcel is ready when one is done. More would keep an urgent one waiting, and the collector copying. */
    private static final int PREFETCH = 2;

    protected final Uplink uplink;
    private final ScheduledThreadPoolExecutor thread;
    private final Map<String, CompletableFuture<?>> turns = new HashMap<>();
    private final AtomicBoolean ended = new AtomicBoolean();
    private Runnable requestMore = () -> {};
    private volatile boolean failed;

    protected Session(Uplink uplink) {
        this.uplink = uplink;
        this.thread = new ScheduledThreadPoolExecutor(
                1, task -> daemon(task, "sluice-" + uplink.settings().type()), new ThreadPoolExecutor.DiscardPolicy());
    }

    /** Completes once the upstream is known to be ready for the topic. */
    protected abstract CompletionStage<?> probe(String topic) throws Exception;

    /** Sends a parcel, to be acknowledged or failed later, and completes when the topic's next one may follow. */
    protected abstract CompletionStage<?> send(Message<Parcel> parcel) throws Exception;

    /** Says in plain words what an error of the client means. */
    protected abstract Fault explain(Throwable error);

    /** Called at once when the subscription ends, on the sender's thread. It must not block. */
    protected void abandon() {}

    /** Ends the connection without waiting for what is in flight. The session's thread may still be at work. */
    protected abstract void disconnect();

    /** Frees all that is left, once the session's thread has ended. That may have connected in the meantime. */
    protected void release() {
        disconnect();
    }

    /** The session's thread. */
    public final Executor executor() {
        return thread;
    }

    /** Completes after a while, on the session's thread. */
    public final CompletableFuture<Void> later(long millis) {
        return CompletableFuture.runAsync(() -> {}, after(millis));
    }

    public final Executor after(long millis) {
        return task -> {
            var unused = thread.schedule(task, millis, TimeUnit.MILLISECONDS);
        };
    }

    /** Goes on at once if it can, and otherwise later on the session's thread. */
    public final CompletableFuture<?> then(CompletableFuture<?> first, Supplier<CompletableFuture<?>> next) {
        return first.isDone()
                ? first.thenCompose(done -> next.get())
                : first.thenComposeAsync(done -> next.get(), thread);
    }

    public final boolean isOver() {
        return failed || ended.get();
    }

    /** Stops everything behind the parcel, and nacks it. */
    public final void fail(Message<Parcel> parcel, Throwable error) {
        failed = true;
        nack(parcel, error);
    }

    @Override
    public final void onSubscribe(Flow.Subscription subscription) {
        requestMore = () -> subscription.request(1);
        subscription.request(PREFETCH);
    }

    @Override
    public final void onNext(Message<Parcel> parcel) {
        thread.execute(() -> {
            String topic = parcel.getPayload().topic();
            if (parcel.getPayload().isProbe()) {
                var unused = attempt(() -> probe(topic)).whenComplete((ready, error) -> {
                    if (error == null) {
                        parcel.ack();
                    } else {
                        nack(parcel, error);
                    }
                });
            } else {
                CompletableFuture<?> sent = then(turns.getOrDefault(topic, DONE), () -> attempt(() -> send(parcel)));
                turns.put(topic, sent.whenComplete((done, error) -> {
                    if (error != null) {
                        fail(parcel, error);
                    }
                }));
            }
            requestMore.run();
        });
    }

    private CompletableFuture<?> attempt(Callable<CompletionStage<?>> step) {
        try {
            return isOver() ? new CompletableFuture<>() : step.call().toCompletableFuture();
        } catch (Exception | LinkageError e) {
            return CompletableFuture.failedFuture(e);
        }
    }

    private void nack(Message<Parcel> parcel, Throwable error) {
        parcel.nack(
                Fault.causes(error).filter(Fault.class::isInstance).findFirst().orElseGet(() -> explain(error)));
    }

    @Override
    public final void onError(Throwable error) {
        onComplete();
    }

    @Override
    public final void onComplete() {
        if (!ended.getAndSet(true)) {
            abandon();
            // The session's thread may be blocked in the client, or may be just creating it.
            daemon(this::shutDown, "sluice-closer").start();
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

    private static Thread daemon(Runnable task, String name) {
        Thread thread = new Thread(task, name);
        thread.setDaemon(true);
        return thread;
    }
}
