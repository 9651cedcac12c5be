package dev.sluice.upstream.pulsar.produce;

import dev.sluice.config.ClusterSettings;
import dev.sluice.message.KeyValueEncodingType;
import dev.sluice.message.internal.Backoff;
import dev.sluice.runtime.Supervisor;
import dev.sluice.runtime.Throwables;
import dev.sluice.runtime.TimeSource;
import dev.sluice.store.disk.StoreException;
import dev.sluice.upstream.EncodingBuffers;
import dev.sluice.upstream.EncodingMemory;
import dev.sluice.upstream.OutboundBatch;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.UpstreamException.Scope;
import dev.sluice.upstream.pulsar.client.ClusterClient;
import dev.sluice.upstream.pulsar.client.PulsarErrors;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Consumer;
import org.eclipse.microprofile.reactive.messaging.Message;
import org.jspecify.annotations.Nullable;

/**
 * Sends one topic's outbound batches. Confined to one thread. Events only record what has happened, and {@link
 * #advance} then takes the next step.
 *
 * <p>There is one way to recover from anything: close the producers, look the topic up again, and encode anew all that
 * is not known to be stored.
 */
final class TopicWriter {
    /** How long the number of partitions is trusted, and an accepted size while the topic is idle. */
    private static final long MAX_AGE_MILLIS = 30_000;

    private static final long INITIAL_BACKOFF_MILLIS = 100;
    private static final long MAX_BACKOFF_MILLIS = 1_000;

    /** With the back-off, this is about five seconds, which is enough for a topic to move to another broker. */
    private static final int MAX_ATTEMPTS = 8;

    /** A refusal may only mean that the topic is just being created, or has been created anew with other partitions. */
    private static final int MAX_ATTEMPTS_AFTER_REFUSAL = 3;

    /** The first ping shows that the broker has the messages, and the storage has until the second to confirm them. */
    private static final int MAX_PINGS_PER_SEND = 2;

    private final TopicIo io;
    private final String keyHash;
    private final BatchEncoder encoder;
    private final BatchSizePolicy sizes;
    private final FencePolicy fences;
    private final ProducerRecovery recovery;
    private final StallDetector stalls;
    private final EncodingMemory memory;
    private final OutboundQueue queue = new OutboundQueue();
    private final Backoff backoff = new Backoff(INITIAL_BACKOFF_MILLIS, MAX_BACKOFF_MILLIS);

    /** Outlives the producers, so that a resend skips what the broker has acknowledged, even without de-duplication. */
    private final Map<Integer, Long> confirmedByPartition = new HashMap<>();

    /** Null until the topic has been looked up, and again after each restart. */
    private @Nullable RouteHistory routes;

    private @Nullable CompletableFuture<Integer> lookup;
    private @Nullable CompletableFuture<?> schema;
    private @Nullable ProducerGroup producers;

    /** What must finish before anything more is sent: a write to the store, the closing of producers, or a back-off. */
    private CompletableFuture<?> barrier = CompletableFuture.completedFuture(null);

    private CompletableFuture<?> closing = CompletableFuture.completedFuture(null);
    private boolean awaitingStorageAtClose;
    private long lookedUpAt;
    private long lastProgressAt;
    private int failedAttempts;
    private boolean advanceScheduled;

    TopicWriter(TopicIo io, ClusterSettings cluster, BatchEncoder encoder) {
        this.io = io;
        this.keyHash = cluster.keyHash();
        this.encoder = encoder;
        this.memory = new EncodingMemory(io.memory());
        this.sizes = new BatchSizePolicy(cluster.batchBytes());
        this.fences = new FencePolicy(io);
        this.recovery = new ProducerRecovery(io, sizes, fences, confirmedByPartition);
        this.stalls =
                new StallDetector(io, cluster.requestTimeoutMillis() / 2, () -> !queue.isEmpty(), this::onPingAnswered);
    }

    void accept(Message<OutboundBatch> outbound) {
        if (queue.isEmpty()) {
            if (io.now() - lastProgressAt > MAX_AGE_MILLIS) {
                sizes.forgetAccepted();
            }
            onProgress();
        }
        queue.add(outbound);
        scheduleAdvance();
    }

    private void onProgress() {
        lastProgressAt = io.now();
        stalls.onProgress();
        scheduleAdvance();
    }

    private <F extends CompletableFuture<?>> F advanceAfter(F future) {
        var unused = future.whenComplete((result, error) -> onProgress());
        return future;
    }

    private void scheduleAdvance() {
        if (!advanceScheduled) {
            advanceScheduled = true;
            io.schedule(0, () -> {
                advanceScheduled = false;
                try {
                    advance();
                } catch (CompletionException | UpstreamException e) {
                    restart(PulsarErrors.translate(e));
                } catch (RuntimeException | OutOfMemoryError | LinkageError e) {
                    if (!StoreException.isCauseOf(e)) {
                        Supervisor.global().report("A Pulsar producer", e);
                    }
                    restart(new UpstreamException(Scope.TOPIC_UNAVAILABLE, Throwables.rootMessage(e)));
                }
            });
        }
    }

    private void advance() {
        if (queue.ackStored()) {
            failedAttempts = 0;
            backoff.reset();
        }
        if (producers != null && producers.hasFailed()) {
            restart(producers.cause());
        }
        if (!passBarrier() || queue.isEmpty()) {
            return;
        }
        // Checked before anything is connected, so that waiting for the clock costs no traffic.
        long publishTime = io.wallClock();
        if (publishTime < TimeSource.EARLIEST_PLAUSIBLE) {
            // The broker's TTL goes by the publish time. It would expire these messages, and all before them, at once.
            nack(new UpstreamException(
                    Scope.TOPIC_UNAVAILABLE,
                    "the device's clock is not set, and Pulsar needs it for the publish time"));
            return;
        }
        if (recovery.needsNewNames()) {
            waitFor(recovery.renameProducers());
            return;
        }
        refreshRoutes();
        if (routes != null && passBarrier()) {
            queue.ackProbe();
            send(routes, publishTime);
        }
    }

    /** Returns whether nothing has to be waited for. Throws once if the step that was waited for has failed. */
    private boolean passBarrier() {
        if (barrier.isCompletedExceptionally()) {
            CompletableFuture<?> failed = barrier;
            barrier = CompletableFuture.completedFuture(null);
            failed.join();
        }
        return barrier.isDone();
    }

    private void waitFor(CompletableFuture<?> step) {
        barrier = advanceAfter(barrier.isDone() ? step : CompletableFuture.allOf(barrier, step));
    }

    /** Sending goes on during a periodic lookup, and also if that lookup fails. */
    private void refreshRoutes() {
        if (lookup == null && (routes == null || io.now() - lookedUpAt >= MAX_AGE_MILLIS)) {
            lookup = io.partitionCount();
            // A periodic lookup is no progress for a stalled topic.
            var unused = lookup.whenComplete((partitions, error) -> scheduleAdvance());
        }
        CompletableFuture<Integer> partitions = lookup;
        if (partitions == null || !partitions.isDone()) {
            return;
        }
        lookup = null;
        lookedUpAt = io.now();
        if (routes == null) {
            adoptRoutes(partitions.join());
        } else if (!partitions.isCompletedExceptionally() && !routes.endsWith(partitions.join(), keyHash)) {
            restart(null);
        }
    }

    private void adoptRoutes(int partitions) {
        RouteHistory saved = RouteHistory.load(io);
        if (saved.endsWith(partitions, keyHash)) {
            routes = saved;
            return;
        }
        if (!saved.continuesWith(partitions)) {
            confirmedByPartition.clear();
        }
        RouteHistory changed = saved.with(partitions, keyHash, io.logEnd());
        waitFor(changed.save(io).thenRun(() -> routes = changed));
    }

    private void send(RouteHistory history, long publishTime) {
        if (producers != null) {
            producers.sendQueued();
        }
        OutboundBatch outbound = queue.nextToEncode();
        if (outbound != null && (producers == null || producers.isReady()) && encode(outbound, history, publishTime)) {
            Objects.requireNonNull(producers).sendQueued();
            // One batch at a time, so that other topics and the sockets get their turn.
            scheduleAdvance();
        }
        if (fences.needsSave()) {
            waitFor(fences.save());
        } else if (producers != null && fences.needsReopen()) {
            closeProducers(old -> fences.onClosedToReopen(old.name, old.partitionsWithStoredBatches()));
        }
    }

    /** Queues the next messages that share a route. Returns false if something else must finish first. */
    private boolean encode(OutboundBatch outbound, RouteHistory history, long publishTime) {
        long from = Math.max(outbound.first(), queue.encodedEnd());
        long to = Math.min(outbound.end(), history.endOfRouteAt(from));
        Route route = history.at(from);
        ProducerGroup group = producersFor(route, outbound.runId());
        if (group == null || (schema != null && !schema.isDone())) {
            return false;
        }
        try (EncodingBuffers buffers = memory.tryAcquire(List.of(outbound), io.now())) {
            if (buffers == null) {
                // Counts as progress, because this wait is not the broker's fault.
                io.schedule(EncodingMemory.RETRY_MILLIS, this::onProgress);
                return false;
            }
            BatchEncoder.Records records = encoder.read(outbound, from, to, route, buffers);
            List<ProducerBatch> lastBatches =
                    hasSchema(route, records.keyValueEncoding()) ? group.enqueue(records, publishTime) : null;
            if (lastBatches != null) {
                queue.onEncoded(to, lastBatches);
            }
            return lastBatches != null;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IllegalStateException(e);
        }
    }

    /** Returns null while messages under another name are in flight, because later messages must not overtake them. */
    private @Nullable ProducerGroup producersFor(Route route, long runId) {
        String name = io.producerName(route, runId);
        if (producers != null && !producers.name.equals(name)) {
            if (queue.hasUnstoredSegments()) {
                return null;
            }
            var unused = producers.close();
            producers = null;
        }
        if (producers == null) {
            producers = new ProducerGroup(name, route, io, sizes, fences, confirmedByPartition, this::onProgress);
        }
        return producers;
    }

    private boolean hasSchema(Route route, @Nullable KeyValueEncodingType encoding) {
        if (encoding == null) {
            return true;
        }
        if (schema == null) {
            schema = advanceAfter(io.ensureSchema(route, encoding));
            return false;
        }
        schema.join();
        return true;
    }

    private void onPingAnswered(int pings) {
        boolean awaitingStorage =
                (producers != null && producers.largestInFlight() > 0) || (awaitingStorageAtClose && !closing.isDone());
        if (pings >= (awaitingStorage ? MAX_PINGS_PER_SEND : ClusterClient.MAX_PINGS_PER_REQUEST)) {
            nack(awaitingStorage ? PulsarErrors.storageStalled() : PulsarErrors.requestStalled());
        }
    }

    /** Starts again from the last stored message, or nacks after too many failures. A null cause is no failure. */
    private void restart(@Nullable UpstreamException cause) {
        if (cause == null || queue.isEmpty()) {
            reset();
        } else if (!cause.scope().isTopic()
                || ++failedAttempts >= (cause.scope().needsPerson() ? MAX_ATTEMPTS_AFTER_REFUSAL : MAX_ATTEMPTS)) {
            nack(cause);
        } else {
            reset();
            CompletableFuture<?> delay = new CompletableFuture<>();
            io.schedule(backoff.nextDelayMillis(), () -> delay.complete(null));
            waitFor(delay);
        }
    }

    void nack(UpstreamException cause) {
        queue.nack(cause);
        reset();
        if (!cause.scope().isTopic()) {
            io.stopSession();
        }
    }

    private void reset() {
        routes = null;
        lookup = null;
        schema = null;
        closeProducers(old -> sizes.forgetAccepted());
    }

    /** @param onClosed runs once the producers have had their last answer */
    private void closeProducers(Consumer<ProducerGroup> onClosed) {
        queue.rewind();
        ProducerGroup old = producers;
        if (old != null) {
            awaitingStorageAtClose = old.largestInFlight() > 0;
            producers = null;
            closing = old.close();
            waitFor(closing.thenRun(() -> onClosed.accept(old)).thenCompose(closed -> recovery.recover(old)));
        }
    }
}
