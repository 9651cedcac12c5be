package dev.sluice.pulsar;

import dev.sluice.forward.Fault;
import dev.sluice.forward.Parcel;
import dev.sluice.forward.Session;
import dev.sluice.forward.Uplink;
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
 * Cuts one topic's parcels into Pulsar's batches, and sends them. A topic's policy may refuse a batch for its size and
 * then store the next, which would hide the first behind the broker's mark. So nothing is sent behind a batch that,
 * as compressed, is larger than any that was accepted.
 */
final class TopicWriter {
    private static final long LOOKUP_LIFE_NANOS = TimeUnit.SECONDS.toNanos(30);
    private static final CompletableFuture<Boolean> NOW = CompletableFuture.completedFuture(true);

    private record Batch(Producer<byte[]> producer, List<Parcel.Item> items, long bytes) {}

    private final Session session;
    private final Uplink uplink;
    private final Connection connection;
    private final String localTopic;
    private final String topic;
    private final Fields fields;
    private final Routes routes;
    private final Schemas schemas;
    private @Nullable Producers producers;
    private long lookedUpAt;
    /** The largest batch that was accepted, as estimated before compression and as it then went. */
    private long acceptedBytes;

    private long acceptedWireBytes;

    private CompletableFuture<?> outstanding = NOW;
    private long maxBatchBytes;

    TopicWriter(Session session, Uplink uplink, Connection connection, String localTopic) {
        this.session = session;
        this.uplink = uplink;
        this.connection = connection;
        this.localTopic = localTopic;
        this.topic = uplink.settings().upstreamTopic(localTopic);
        this.fields = new Fields(uplink);
        this.routes = new Routes(uplink, localTopic);
        this.schemas = new Schemas(connection.client, topic, uplink.settings().encryption());
        this.maxBatchBytes = uplink.settings().batchBytes();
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

    CompletableFuture<?> send(Message<Parcel> parcel) {
        List<Parcel.Item> items = parcel.getPayload().takeItems();
        List<CompletableFuture<?>> acks = new ArrayList<>();
        CompletableFuture<?> ready = CompletableFuture.allOf(
                System.nanoTime() - lookedUpAt < LOOKUP_LIFE_NANOS ? NOW : lookUp(), schemas.prepareFor(items));
        return session.then(ready, () -> sendByRoute(parcel, items, acks)).thenRun(() -> {
            CompletableFuture<?> stored = CompletableFuture.allOf(acks.toArray(CompletableFuture<?>[]::new));
            Producers leaving = parcel.getPayload().isLast() ? producers : null;
            if (leaving != null) {
                // The next connection will need their names.
                producers = null;
                stored = stored.thenComposeAsync(done -> leaving.close(), session.executor());
            }
            var unused = stored.thenRun(parcel::ack);
        });
    }

    /** Sends those items that share the first one's route, and then the rest. */
    private CompletableFuture<?> sendByRoute(
            Message<Parcel> parcel, List<Parcel.Item> items, List<CompletableFuture<?>> acks) {
        if (items.isEmpty()) {
            return NOW;
        }
        Route route = routes.at(items.get(0).position());
        boolean whole = route.equals(routes.at(items.get(items.size() - 1).position()));
        List<Parcel.Item> alike = whole
                ? items
                : items.stream()
                        .takeWhile(item -> route.equals(routes.at(item.position())))
                        .toList();
        Map<Integer, List<Parcel.Item>> byPartition = new TreeMap<>();
        alike.forEach(item -> byPartition
                .computeIfAbsent(route.partition(item), unused -> new ArrayList<>())
                .add(item));

        Producers earlier = producers;
        // A repair may move keyless messages to partitions whose marks are past them, so it takes a new name.
        long run = parcel.getPayload().run() ^ uplink.repairStamp();
        Producers current = earlier != null && earlier.serve(route, run)
                ? earlier
                : new Producers(session, uplink, connection.client, topic, route, run);
        producers = current;
        CompletableFuture<?> open = session.then(
                earlier == null || earlier == current ? NOW : earlier.close(),
                () -> current.open(byPartition.keySet()));
        CompletableFuture<?> sent = session.then(open, () -> {
            Deque<Batch> batches = new ArrayDeque<>();
            byPartition.forEach((partition, part) -> cut(current.get(partition), part, batches));
            return sendBatches(parcel, batches, acks);
        });
        return session.then(sent, () -> sendByRoute(parcel, items.subList(alike.size(), items.size()), acks));
    }

    private void cut(Producers.Open open, List<Parcel.Item> items, Deque<Batch> into) {
        int start = 0;
        while (start < items.size() && items.get(start).position() <= open.mark()) {
            start++;
        }
        long limit = Math.min(maxBatchBytes, safeBatchBytes(open.producer()));
        long bytes = 0;
        for (int i = start; i < items.size(); i++) {
            long size = Fields.size(items.get(i).message());
            if (i > start
                    && (bytes + size > limit
                            || !Fields.mayShareBatch(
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
            Message<Parcel> parcel, Deque<Batch> batches, List<CompletableFuture<?>> acks) {
        while (!batches.isEmpty() && !session.isOver()) {
            // The client heeds a refusal only for the oldest batch in flight.
            if (batches.element().bytes > 2 * acceptedBytes && !outstanding.isDone()) {
                return session.then(outstanding, () -> sendBatches(parcel, batches, acks));
            }
            Batch batch = batches.remove();
            connection.forgetBatches();
            CompletableFuture<?> stored = write(batch);
            long wireBytes = connection.largestBatchBytes();
            if (wireBytes == 0 || wireBytes > acceptedWireBytes) {
                return stored.handleAsync((done, error) -> judge(batch, wireBytes, error, batches), session.executor())
                        .thenCompose(unused -> sendBatches(parcel, batches, acks));
            }
            outstanding = stored.whenComplete((done, error) -> {
                if (error != null) {
                    failBehind(parcel, error);
                }
            });
            acks.add(outstanding);
        }
        // Never completing keeps a parcel that was cut short from being acknowledged.
        return session.isOver() ? new CompletableFuture<>() : NOW;
    }

    /** All messages of a batch share their fate, unless the client cuts it anew. So each one's is heeded. */
    private CompletableFuture<?> write(Batch batch) {
        boolean unbatched = batch.items.size() == 1 && batch.bytes > safeBatchBytes(batch.producer);
        CompletableFuture<?>[] results = new CompletableFuture<?>[batch.items.size()];
        for (int i = 0; i < results.length; i++) {
            TypedMessageBuilder<byte[]> message = fields.build(batch.producer, batch.items.get(i));
            // A due time, long past, is the one way to have the client send a message outside a batch.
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

    /** The client frees a buffer twice when it finds a batch to be over the broker's limit, so it must never see one. */
    private static long safeBatchBytes(Producer<byte[]> producer) {
        return ((ProducerImpl<byte[]>) producer).getConnectionHandler().getMaxMessageSize() * 3L / 4;
    }

    /** Learns from a batch that had none behind it. */
    private boolean judge(Batch batch, long wireBytes, @Nullable Throwable error, Deque<Batch> batches) {
        if (error == null) {
            acceptedBytes = Math.max(acceptedBytes, batch.bytes);
            acceptedWireBytes = Math.max(acceptedWireBytes, wireBytes);
        } else if (!Faults.isTooLarge(error)) {
            throw Faults.explain(error);
        } else if (batch.items.size() == 1) {
            // Synced before anything passes it, or a crash would leave it behind the mark as if delivered.
            uplink.condemn(
                            localTopic,
                            new TreeMap<>(
                                    Map.of(batch.items.get(0).position(), "too large: " + Fault.rootMessage(error))))
                    .join();
        } else {
            maxBatchBytes = batch.bytes / 2;
            for (int i = batch.items.size() - 1; i >= 0; i--) {
                Parcel.Item item = batch.items.get(i);
                batches.addFirst(new Batch(batch.producer, List.of(item), Fields.size(item.message())));
            }
        }
        return true;
    }

    private void failBehind(Message<Parcel> parcel, Throwable error) {
        if (Faults.leavesHole(error)) {
            routes.distrustMarks();
        }
        session.fail(parcel, error);
    }
}
