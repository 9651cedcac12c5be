package dev.sluice.upstream.kafka.produce;

import dev.sluice.runtime.MemoryBudget;
import dev.sluice.runtime.Supervisor;
import dev.sluice.runtime.TaskHealth;
import dev.sluice.runtime.Throwables;
import dev.sluice.store.disk.StoreException;
import dev.sluice.store.log.StoreClock;
import dev.sluice.store.log.range.PositionRange;
import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.OutboundBatch;
import dev.sluice.upstream.ResponseTimeout;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.kafka.network.KafkaNetwork;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Flow;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import java.util.function.Supplier;
import org.eclipse.microprofile.reactive.messaging.Message;
import org.jspecify.annotations.Nullable;

/** One subscription to a cluster's batches. It runs a {@link Sender} against the real network and the real store. */
final class KafkaProducerSession implements Flow.Subscriber<Message<OutboundBatch>>, ProducerStore {

    /** Batches stay compressed until they are sent, and the dispatcher bounds their size. This only bounds a burst. */
    private static final int PREFETCH = 256;

    /** Enough for the metadata of 256 topics with a thousand partitions each. */
    private static final int MAX_RESPONSE_BYTES = 16 << 20;

    private final ClusterContext context;
    private final Queue<Message<OutboundBatch>> arrivals = new ConcurrentLinkedQueue<>();
    private final Queue<Runnable> storeCallbacks = new ConcurrentLinkedQueue<>();

    private volatile LongConsumer request = count -> {};
    private volatile Runnable wakeUp = () -> {};
    private volatile boolean completed;

    KafkaProducerSession(ClusterContext context) {
        this.context = context;
    }

    @Override
    public void onSubscribe(Flow.Subscription subscription) {
        request = subscription::request;
        subscription.request(PREFETCH);
    }

    @Override
    public void onNext(Message<OutboundBatch> message) {
        arrivals.add(message);
        wakeUp.run();
    }

    @Override
    public void onError(Throwable error) {
        onComplete();
    }

    @Override
    public void onComplete() {
        completed = true;
        wakeUp.run();
    }

    /** Runs the session on the calling thread until it fails or the stream completes. */
    void run(Supplier<ProducerState> stateSupplier, ResponseTimeout timeout) {
        Sender sender = null;
        try (TaskHealth health = Supervisor.global().vital("The producer for cluster " + context.settings());
                KafkaNetwork network = new KafkaNetwork(
                        context.settings(), context.agentName(), context.traffic(), timeout, MAX_RESPONSE_BYTES)) {
            ProducerState state = stateSupplier.get();
            try {
                network.onThrottle(context::reportThrottling);
                wakeUp = network::wakeUp;
                sender = new Sender(state, this, network, new Random());
                while (!completed) {
                    health.working();
                    takeEvents(sender);
                    long wakeAt = sender.step();
                    health.waiting();
                    network.poll(wakeAt);
                }
            } finally {
                wakeUp = () -> {};
                state.endSession();
            }
        } catch (UpstreamException failure) {
            report(failure, sender);
        } catch (InterruptedException | RuntimeException | LinkageError | OutOfMemoryError e) {
            // A stopping agent completes the stream and closes the store without waiting for this thread.
            if (!(completed && e instanceof StoreException)) {
                Supervisor.global().report("The producer for cluster " + context.settings(), e);
            }
            report(new UpstreamException(UpstreamException.Scope.LINK, Throwables.rootMessage(e)), sender);
        }
    }

    private void takeEvents(Sender sender) {
        for (Runnable callback = storeCallbacks.poll(); callback != null; callback = storeCallbacks.poll()) {
            callback.run();
        }
        int taken = 0;
        for (Message<OutboundBatch> message = arrivals.poll(); message != null; message = arrivals.poll(), taken++) {
            sender.accept(message);
        }
        if (taken > 0) {
            request.accept(taken);
        }
    }

    /** Nacks one unanswered message, or else the next one that arrives. */
    private void report(UpstreamException failure, @Nullable Sender sender) {
        Optional.ofNullable(sender).flatMap(Sender::anyUnanswered).ifPresent(message -> message.nack(failure));
        wakeUp = () -> {
            for (Message<OutboundBatch> message = arrivals.poll(); message != null; message = arrivals.poll()) {
                message.nack(failure);
            }
        };
        wakeUp.run();
    }

    @Override
    public StoreClock.Reading now() {
        return context.now();
    }

    @Override
    public MemoryBudget memory() {
        return context.memory();
    }

    @Override
    public boolean mayBePending(String localTopic, PositionRange range) {
        return context.mayBePending(localTopic, range);
    }

    @Override
    public void markDeadLetters(String localTopic, NavigableMap<Long, String> reasons, Consumer<Boolean> done) {
        whenSynced(context.markDeadLetters(localTopic, reasons), done);
    }

    @Override
    public void saveJournal(byte[] state, Consumer<Boolean> done) {
        whenSynced(context.saveConnectorState(TransactionJournal.STATE_NAME, state), done);
    }

    private void whenSynced(CompletableFuture<?> write, Consumer<Boolean> done) {
        var unused = write.whenComplete((result, error) -> {
            storeCallbacks.add(() -> done.accept(error == null));
            wakeUp.run();
        });
    }
}
