package dev.sluice.upstream.pulsar.produce;

import dev.sluice.runtime.Throwables;
import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.OutboundBatch;
import dev.sluice.upstream.ProducerSession;
import dev.sluice.upstream.pulsar.client.PulsarConnection;
import dev.sluice.upstream.pulsar.client.PulsarErrors;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.TypedMessageBuilder;
import org.apache.pulsar.client.impl.ProducerImpl;
import org.eclipse.microprofile.reactive.messaging.Message;
import org.jspecify.annotations.Nullable;

/**
 * Splits one topic's outbound batches into Pulsar batches, and sends them.
 *
 * <p>A topic's policy may refuse a batch for its size and then store the next one. The broker's last sequence id would
 * then cover the refused batch. So if a compressed batch is larger than any accepted so far, it is sent as a trial,
 * with nothing behind it.
 */
final class TopicWriter {
    private static final long LOOKUP_MAX_AGE_NANOS = TimeUnit.SECONDS.toNanos(30);
    private static final CompletableFuture<Boolean> DONE = CompletableFuture.completedFuture(true);

    private record Batch(Producer<byte[]> producer, List<OutboundBatch.Item> items, long bytes) {}

    private final ProducerSession session;
    private final ClusterContext context;
    private final PulsarConnection connection;
    private final String localTopic;
    private final String topic;
    private final MessageMapper mapper;
    private final RouteHistory routes;
    private final KeyValueSchemaInitializer schemas;
    private @Nullable PartitionProducers producers;
    private long lookedUpAt;
    /** The size of the largest accepted batch: estimated before compression, and measured on the wire. */
    private long acceptedBytes;

    private long acceptedWireBytes;

    private CompletableFuture<?> outstanding = DONE;
    private long maxBatchBytes;

    TopicWriter(ProducerSession session, ClusterContext context, PulsarConnection connection, String localTopic) {
        this.session = session;
        this.context = context;
        this.connection = connection;
        this.localTopic = localTopic;
        this.topic = context.settings().upstreamTopic(localTopic);
        this.mapper = new MessageMapper(context);
        this.routes = new RouteHistory(context, localTopic);
        this.schemas = new KeyValueSchemaInitializer(
                connection.client, topic, context.settings().encryption());
        this.maxBatchBytes = context.settings().batchBytes();
    }

    CompletableFuture<?> lookUp() {
        return connection
                .client
                .getNumberOfPartitions(topic)
                .thenAcceptAsync(
                        partitions -> {
                            routes.observe(partitions);
                            lookedUpAt = System.nanoTime();
                        },
                        session.executor());
    }

    CompletableFuture<?> send(Message<OutboundBatch> outbound) {
        List<OutboundBatch.Item> items = outbound.getPayload().takeItems();
        List<CompletableFuture<?>> acks = new ArrayList<>();
        CompletableFuture<?> ready = CompletableFuture.allOf(
                System.nanoTime() - lookedUpAt < LOOKUP_MAX_AGE_NANOS ? DONE : lookUp(), schemas.prepareFor(items));
        return session.then(ready, () -> sendByRoute(outbound, items, acks)).thenRun(() -> {
            CompletableFuture<?> stored = CompletableFuture.allOf(acks.toArray(CompletableFuture<?>[]::new));
            PartitionProducers leaving = outbound.getPayload().isLast() ? producers : null;
            if (leaving != null) {
                // Close the producers, because the next connection needs their names.
                producers = null;
                stored = stored.thenComposeAsync(done -> leaving.close(), session.executor());
            }
            var unused = stored.thenRun(outbound::ack);
        });
    }

    /** Sends the items that share the first item's route, and then the rest. */
    private CompletableFuture<?> sendByRoute(
            Message<OutboundBatch> outbound, List<OutboundBatch.Item> items, List<CompletableFuture<?>> acks) {
        if (items.isEmpty()) {
            return DONE;
        }
        Route route = routes.at(items.get(0).position());
        boolean whole = route.equals(routes.at(items.get(items.size() - 1).position()));
        List<OutboundBatch.Item> alike = whole
                ? items
                : items.stream()
                        .takeWhile(item -> route.equals(routes.at(item.position())))
                        .toList();
        Map<Integer, List<OutboundBatch.Item>> byPartition = new TreeMap<>();
        alike.forEach(item -> byPartition
                .computeIfAbsent(route.partition(item), unused -> new ArrayList<>())
                .add(item));

        PartitionProducers earlier = producers;
        // A repair may move keyless messages to partitions whose last sequence id is already higher, so each repair
        // changes the producer name.
        long runId = outbound.getPayload().runId() ^ context.repairStamp();
        PartitionProducers current = earlier != null && earlier.matches(route, runId)
                ? earlier
                : new PartitionProducers(session, context, connection.client, topic, route, runId);
        producers = current;
        CompletableFuture<?> open = session.then(
                earlier == null || earlier == current ? DONE : earlier.close(),
                () -> current.open(byPartition.keySet()));
        CompletableFuture<?> sent = session.then(open, () -> {
            Deque<Batch> batches = new ArrayDeque<>();
            byPartition.forEach((partition, part) -> splitIntoBatches(current.get(partition), part, batches));
            return sendBatches(outbound, batches, acks);
        });
        return session.then(sent, () -> sendByRoute(outbound, items.subList(alike.size(), items.size()), acks));
    }

    private void splitIntoBatches(
            PartitionProducers.ConnectedProducer open, List<OutboundBatch.Item> items, Deque<Batch> into) {
        int start = 0;
        while (start < items.size() && items.get(start).position() <= open.lastSequenceId()) {
            start++;
        }
        long limit = Math.min(maxBatchBytes, safeBatchBytes(open.producer()));
        long bytes = 0;
        for (int i = start; i < items.size(); i++) {
            long size = MessageMapper.size(items.get(i).message());
            if (i > start
                    && (bytes + size > limit
                            || !MessageMapper.mayShareBatch(
                                    items.get(start).message(), items.get(i).message()))) {
                into.add(new Batch(open.producer(), items.subList(start, i), bytes));
                start = i;
                bytes = 0;
            }
            bytes += size;
        }
        if (start < items.size()) {
            into.add(new Batch(open.producer(), items.subList(start, items.size()), bytes));
        }
    }

    private CompletableFuture<?> sendBatches(
            Message<OutboundBatch> outbound, Deque<Batch> batches, List<CompletableFuture<?>> acks) {
        while (!batches.isEmpty() && !session.isTerminated()) {
            // The client handles a refusal only for the oldest batch in flight.
            if (batches.element().bytes > 2 * acceptedBytes && !outstanding.isDone()) {
                return session.then(outstanding, () -> sendBatches(outbound, batches, acks));
            }
            Batch batch = batches.remove();
            connection.resetLargestBatch();
            CompletableFuture<?> stored = write(batch);
            long wireBytes = connection.largestBatchBytes();
            if (wireBytes == 0 || wireBytes > acceptedWireBytes) {
                return stored.handleAsync(
                                (done, error) -> onTrialResult(batch, wireBytes, error, batches), session.executor())
                        .thenCompose(unused -> sendBatches(outbound, batches, acks));
            }
            outstanding = stored.whenComplete((done, error) -> {
                if (error != null) {
                    failSession(outbound, error);
                }
            });
            acks.add(outstanding);
        }
        // A future that never completes prevents the ack of a batch that was sent only in part.
        return session.isTerminated() ? new CompletableFuture<>() : DONE;
    }

    /**
     * Checks every message's result: the messages of a batch share one result only if the client does not split the
     * batch again.
     */
    private CompletableFuture<?> write(Batch batch) {
        boolean unbatched = batch.items.size() == 1 && batch.bytes > safeBatchBytes(batch.producer);
        CompletableFuture<?>[] results = new CompletableFuture<?>[batch.items.size()];
        for (int i = 0; i < results.length; i++) {
            TypedMessageBuilder<byte[]> message = mapper.build(batch.producer, batch.items.get(i));
            // A delivery time in the past is the only way to make the client send a message outside a batch.
            results[i] = (unbatched ? message.deliverAt(1) : message).sendAsync();
        }
        var unused = batch.producer.flushAsync();
        return results[results.length - 1].thenCompose(last -> {
            for (CompletableFuture<?> result : results) {
                if (!result.isDone() || result.isCompletedExceptionally()) {
                    return CompletableFuture.allOf(results);
                }
            }
            return CompletableFuture.completedFuture(null);
        });
    }

    /**
     * The client frees a buffer twice when a batch exceeds the broker's limit, so batches must stay well below the
     * limit.
     */
    private static long safeBatchBytes(Producer<byte[]> producer) {
        return ((ProducerImpl<byte[]>) producer).getConnectionHandler().getMaxMessageSize() * 3L / 4;
    }

    /** Updates the size limits from the result of a batch that was sent with nothing behind it. */
    private boolean onTrialResult(Batch batch, long wireBytes, @Nullable Throwable error, Deque<Batch> batches) {
        if (error == null) {
            acceptedBytes = Math.max(acceptedBytes, batch.bytes);
            acceptedWireBytes = Math.max(acceptedWireBytes, wireBytes);
        } else if (!PulsarErrors.isTooLarge(error)) {
            throw PulsarErrors.translate(error);
        } else if (batch.items.size() == 1) {
            // Sync before sending more. Otherwise, after a crash, the last sequence id would cover this message as if
            // it were delivered.
            context.markDeadLetters(
                            localTopic,
                            new TreeMap<>(Map.of(
                                    batch.items.get(0).position(), "too large: " + Throwables.rootMessage(error))))
                    .join();
        } else {
            maxBatchBytes = batch.bytes / 2;
            for (int i = batch.items.size() - 1; i >= 0; i--) {
                OutboundBatch.Item item = batch.items.get(i);
                batches.addFirst(new Batch(batch.producer, List.of(item), MessageMapper.size(item.message())));
            }
        }
        return true;
    }

    private void failSession(Message<OutboundBatch> outbound, Throwable error) {
        if (PulsarErrors.leavesGap(error)) {
            routes.renameProducers();
        }
        session.fail(outbound, error);
    }
}
