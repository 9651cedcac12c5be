package dev.sluice.upstream.kafka.produce;

import dev.sluice.runtime.TimeSource;
import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.OutboundBatch;
import dev.sluice.upstream.ProducerSession;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.kafka.client.KafkaErrors;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Queue;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.eclipse.microprofile.reactive.messaging.Message;

/**
 * Hands one topic's batches to the producer. The writer waits for acks in only two cases:
 *
 * <ul>
 *   <li>A partition's first record is sent alone. A broker accepts any sequence number from a producer that it does not
 *       know yet, so it could store the second batch while the first is still being retried.
 *   <li>If the topic's size limit is below the batch size, at most that limit is in flight for each partition.
 * </ul>
 */
final class TopicWriter {
    private static final long RULES_MAX_AGE_NANOS = TimeUnit.MINUTES.toNanos(5);
    /** Rules that make a dead letter must be recent, or a replay after fixing the topic would fail again. */
    private static final long RULES_MAX_AGE_FOR_DEAD_LETTERS_NANOS = TimeUnit.SECONDS.toNanos(1);

    private static final int BATCH_HEADER_BYTES = 128;

    private record Outgoing(ProducerRecord<byte[], byte[]> record, long position, boolean retimed) {}

    private final ProducerSession session;
    private final ClusterContext context;
    private final ProducerClients clients;
    private final BrokerEstimates estimates;
    private final String localTopic;
    private final RecordMapper records;
    private final TopicProbe probe;
    private final Set<Integer> openedPartitions = ConcurrentHashMap.newKeySet();
    private TopicRules rules = TopicRules.ASSUMED;
    private long rulesReadAt;
    private volatile boolean triedHint;

    TopicWriter(
            ProducerSession session,
            ClusterContext context,
            ProducerClients clients,
            BrokerEstimates estimates,
            String localTopic) {
        this.session = session;
        this.context = context;
        this.clients = clients;
        this.estimates = estimates;
        this.localTopic = localTopic;
        this.records = new RecordMapper(context, localTopic);
        this.probe = new TopicProbe(session, clients, records.topic());
    }

    CompletionStage<?> prepare() {
        return probe.run()
                .thenAcceptAsync(this::updateRules, session.executor())
                .thenCompose(ready ->
                        estimates.needsClockHint(rules) ? fetchClockHint() : CompletableFuture.completedStage(null));
    }

    private CompletionStage<Void> fetchClockHint() {
        TopicPartition first = new TopicPartition(records.topic(), 0);
        TopicRules rulesUsed = rules;
        return clients.admin
                .listOffsets(Map.of(first, OffsetSpec.maxTimestamp()))
                .partitionResult(first)
                .toCompletionStage()
                .thenAccept(newest -> estimates.timestampFound(newest.timestamp(), rulesUsed, context.now()))
                .exceptionally(unsupported -> null);
    }

    private void updateRules(TopicRules fresh) {
        rules = fresh;
        rulesReadAt = System.nanoTime();
        // A partition forgets a producer that has been idle for long, so treat every partition as new again.
        openedPartitions.clear();
    }

    /** @param onStored runs once the broker has acknowledged all items that did not become dead letters */
    CompletionStage<?> send(Message<OutboundBatch> outbound, List<OutboundBatch.Item> items, Runnable onStored) {
        boolean hasDeadLetters = rules.compacted()
                && items.stream().anyMatch(item -> !item.message().hasKey());
        if (System.nanoTime() - rulesReadAt
                < (hasDeadLetters ? RULES_MAX_AGE_FOR_DEAD_LETTERS_NANOS : RULES_MAX_AGE_NANOS)) {
            return write(outbound, items, onStored);
        }
        return probe.rules()
                .thenComposeAsync(
                        fresh -> {
                            updateRules(fresh);
                            return write(outbound, items, onStored);
                        },
                        session.executor());
    }

    private CompletionStage<Void> write(
            Message<OutboundBatch> outbound, List<OutboundBatch.Item> items, Runnable onStored) {
        int partitions = clients.partitionsIfKnown(records.topic()).orElse(0);
        if (partitions == 0) {
            // The producer forgets a topic that was deleted, and all topics when it has lost every broker.
            return prepare().thenComposeAsync(ready -> write(outbound, items, onStored), session.executor());
        }
        long now = currentTime();
        if (now < TimeSource.EARLIEST_PLAUSIBLE && rules.limitsAge()) {
            throw new UpstreamException(
                    UpstreamException.Scope.TOPIC,
                    "this device's clock shows " + Instant.ofEpochMilli(now) + ", and the broker would delete records"
                            + " of that age; set the clock");
        }
        long retimeBefore = estimates.retimeBefore(localTopic);
        Map<Integer, Queue<Outgoing>> queues = new TreeMap<>();
        NavigableMap<Long, String> deadLetters = new TreeMap<>();
        InFlightGroup group = new InFlightGroup(outbound);
        ValueArrayCache arrays = ValueArrayCache.ofThisThread();
        boolean direct = !isLimited() && openedPartitions.size() == partitions && !rules.compacted();
        long newest = 0;
        for (OutboundBatch.Item item : items) {
            if (rules.compacted() && !item.message().hasKey()) {
                deadLetters.put(item.position(), "invalid: the topic is compacted, and the message has no key");
                continue;
            }
            long eventTime = item.message().getEventTime();
            boolean retimed = item.position() < retimeBefore || !rules.keeps(eventTime, now);
            if (retimed && eventTime != now) {
                outbound.getPayload().countRetimed();
            }
            int partition = records.partition(item, partitions);
            long timestamp = retimed ? now : eventTime;
            newest = Math.max(newest, timestamp);
            byte[] value =
                    direct ? arrays.copyValue(item.message()) : item.message().getData();
            Outgoing outgoing =
                    new Outgoing(records.record(item.message(), value, partition, timestamp), item.position(), retimed);
            if (direct) {
                group.send(outgoing, false);
            } else {
                queues.computeIfAbsent(partition, unused -> new ArrayDeque<>()).add(outgoing);
            }
        }
        if (!deadLetters.isEmpty()) {
            context.markDeadLetters(localTopic, deadLetters).join();
        }
        TopicRules rulesUsed = rules;
        long taken = newest;
        return finish(group, queues, () -> {
            estimates.timestampAccepted(taken, rulesUsed, context.now());
            onStored.run();
        });
    }

    private long currentTime() {
        long known = estimates.currentTime(context.now());
        long hinted = estimates.hintedTime(rules, context.now());
        if (hinted > known) {
            triedHint = true;
        }
        return Math.max(known, hinted);
    }

    private boolean isLimited() {
        return estimates.maxBatchBytes(rules) < context.settings().batchBytes() * 5L / 4;
    }

    private CompletionStage<Void> finish(InFlightGroup group, Map<Integer, Queue<Outgoing>> queues, Runnable onStored) {
        int limit = estimates.maxBatchBytes(rules);
        boolean waits = isLimited() || !openedPartitions.containsAll(queues.keySet());
        queues.forEach((partition, queue) -> {
            boolean opened = openedPartitions.contains(partition);
            long room = !opened ? 0 : limit - BATCH_HEADER_BYTES;
            do {
                room -= waits ? RecordMapper.size(queue.element().record) : 0;
                group.send(queue.remove(), !opened);
            } while (!queue.isEmpty() && (!waits || RecordMapper.size(queue.element().record) <= room));
        });
        queues.values().removeIf(Queue::isEmpty);
        group.countDown();
        if (!queues.isEmpty()) {
            return group.stored.thenComposeAsync(
                    stored -> finish(new InFlightGroup(group.outbound), queues, onStored), session.executor());
        }
        CompletionStage<Void> stored = group.stored.thenRun(onStored);
        return waits ? stored : CompletableFuture.completedStage(null);
    }

    /** Records that are in flight together. Their callbacks run on the producer's thread. */
    private final class InFlightGroup {
        final CompletableFuture<Boolean> stored = new CompletableFuture<>();
        private final Message<OutboundBatch> outbound;
        private final AtomicInteger pending = new AtomicInteger(1);

        InFlightGroup(Message<OutboundBatch> outbound) {
            this.outbound = outbound;
        }

        @SuppressWarnings("FutureReturnValueIgnored") // The callback receives the same result as the future.
        void send(Outgoing outgoing, boolean opens) {
            // The callback outlives the record by a round trip, so it must not reference the record.
            long position = outgoing.position;
            boolean retimed = outgoing.retimed;

            pending.incrementAndGet();
            clients.producer.send(outgoing.record, (metadata, error) -> {
                if (error != null) {
                    refused(position, retimed, error);
                    return;
                }
                if (opens) {
                    openedPartitions.add(metadata.partition());
                }
                countDown();
            });
        }

        void countDown() {
            if (pending.decrementAndGet() == 0) {
                stored.complete(true);
            }
        }

        private void refused(long position, boolean retimed, Exception error) {
            if (KafkaErrors.isTooLarge(error) && !context.settings().exactlyOnce()) {
                // The record was alone in its batch, so the other records keep their order and the lane can continue.
                var unused = markDeadLetter(position, error).thenRun(this::countDown);
                return;
            }
            UpstreamException failure = KafkaErrors.translate(error, UpstreamException.Scope.TOPIC);
            if (KafkaErrors.isPermanentRejection(error)) {
                var unused = markDeadLetter(position, error);
            } else if (KafkaErrors.isInvalidTimestamp(error) && triedHint) {
                estimates.hintRefused();
            } else if (KafkaErrors.isInvalidTimestamp(error)) {
                estimates.timestampRefused(localTopic, position);
                if (retimed) {
                    failure = new UpstreamException(
                            UpstreamException.Scope.TOPIC,
                            "the broker refuses the present time of this device's clock, "
                                    + Instant.ofEpochMilli(estimates.currentTime(context.now())) + "; set the clock");
                }
            }
            session.fail(outbound, failure);
            clients.stopSending();
        }

        private CompletableFuture<?> markDeadLetter(long position, Exception error) {
            String reason = (KafkaErrors.isTooLarge(error) ? "too large: " : "invalid: ") + error.getMessage();
            return context.markDeadLetters(localTopic, new TreeMap<>(Map.of(position, reason)));
        }
    }
}
