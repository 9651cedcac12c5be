package dev.sluice.kafka;

import dev.sluice.forward.Fault;
import dev.sluice.forward.Parcel;
import dev.sluice.forward.Session;
import dev.sluice.forward.Uplink;
import dev.sluice.store.TimeSource;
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
 * Hands one topic's parcels to the producer. As a rule it does not wait for acks. It does in two cases:
 *
 * <ul>
 *   <li>A partition's first record goes alone. A broker that does not know a producer yet takes any sequence number
 *       from it, so the second batch could be stored while the first is still being retried.
 *   <li>For a topic whose limit is below the batch size, no more than that limit is outstanding for a partition.
 * </ul>
 */
final class TopicWriter {
    private static final long RULES_LIFE_NANOS = TimeUnit.MINUTES.toNanos(5);
    /** Rules that condemn a message must be fresh, or a replay after mending the topic would fail again. */
    private static final long VERDICT_LIFE_NANOS = TimeUnit.SECONDS.toNanos(1);

    private static final int BATCH_HEADER_BYTES = 128;

    private record Outgoing(ProducerRecord<byte[], byte[]> record, long position, boolean hasPresentTime) {}

    private final Session session;
    private final Uplink uplink;
    private final Clients clients;
    private final Lessons lessons;
    private final String localTopic;
    private final Records records;
    private final TopicProbe probe;
    private final Set<Integer> openedPartitions = ConcurrentHashMap.newKeySet();
    private TopicRules rules = TopicRules.ASSUMED;
    private long rulesReadAt;
    private volatile boolean triedHint;

    TopicWriter(Session session, Uplink uplink, Clients clients, Lessons lessons, String localTopic) {
        this.session = session;
        this.uplink = uplink;
        this.clients = clients;
        this.lessons = lessons;
        this.localTopic = localTopic;
        this.records = new Records(uplink, localTopic);
        this.probe = new TopicProbe(session, clients, records.topic());
    }

    CompletionStage<?> prepare() {
        return probe.run()
                .thenAcceptAsync(this::adopt, session.executor())
                .thenCompose(ready ->
                        lessons.canLearnTheTime(rules) ? learnTheTime() : CompletableFuture.completedStage(null));
    }

    private CompletionStage<Void> learnTheTime() {
        TopicPartition first = new TopicPartition(records.topic(), 0);
        TopicRules judgedBy = rules;
        return clients.admin
                .listOffsets(Map.of(first, OffsetSpec.maxTimestamp()))
                .partitionResult(first)
                .toCompletionStage()
                .thenAccept(newest -> lessons.timestampFound(newest.timestamp(), judgedBy, uplink.clocks()))
                .exceptionally(unsupported -> null);
    }

    private void adopt(TopicRules fresh) {
        rules = fresh;
        rulesReadAt = System.nanoTime();
        // A partition forgets a producer that has long sent it nothing.
        openedPartitions.clear();
    }

    /** @param onStored runs once the broker has acknowledged all that it will take of the items */
    CompletionStage<?> send(Message<Parcel> parcel, List<Parcel.Item> items, Runnable onStored) {
        boolean condemns = rules.compacted()
                && items.stream().anyMatch(item -> !item.message().hasKey());
        if (System.nanoTime() - rulesReadAt < (condemns ? VERDICT_LIFE_NANOS : RULES_LIFE_NANOS)) {
            return write(parcel, items, onStored);
        }
        return probe.rules()
                .thenComposeAsync(
                        fresh -> {
                            adopt(fresh);
                            return write(parcel, items, onStored);
                        },
                        session.executor());
    }

    private CompletionStage<Void> write(Message<Parcel> parcel, List<Parcel.Item> items, Runnable onStored) {
        int partitions = clients.partitionsIfKnown(records.topic()).orElse(0);
        if (partitions == 0) {
            // The producer forgets a topic that was deleted, and all topics when it has lost every broker.
            return prepare().thenComposeAsync(ready -> write(parcel, items, onStored), session.executor());
        }
        long now = presentTime();
        if (now < TimeSource.EARLIEST_PLAUSIBLE && rules.mindsAge()) {
            throw new Fault(
                    Fault.Scope.TOPIC,
                    "this device's clock shows " + Instant.ofEpochMilli(now) + ", and the broker would delete records"
                            + " of that age; set the clock");
        }
        long retimeBefore = lessons.retimeBefore(localTopic);
        Map<Integer, Queue<Outgoing>> queues = new TreeMap<>();
        NavigableMap<Long, String> condemned = new TreeMap<>();
        Round round = new Round(parcel);
        ValueArrays arrays = ValueArrays.ofThisThread();
        boolean direct = !isLimited() && openedPartitions.size() == partitions && !rules.compacted();
        long newest = 0;
        for (Parcel.Item item : items) {
            if (rules.compacted() && !item.message().hasKey()) {
                condemned.put(item.position(), "invalid: the topic is compacted, and the message has no key");
                continue;
            }
            long eventTime = item.message().getEventTime();
            boolean retimed = item.position() < retimeBefore || !rules.keeps(eventTime, now);
            if (retimed && eventTime != now) {
                parcel.getPayload().countRetimed();
            }
            int partition = records.partition(item, partitions);
            long timestamp = retimed ? now : eventTime;
            newest = Math.max(newest, timestamp);
            byte[] value = direct ? arrays.lend(item.message()) : item.message().getData();
            Outgoing outgoing =
                    new Outgoing(records.record(item.message(), value, partition, timestamp), item.position(), retimed);
            if (direct) {
                round.send(outgoing, false);
            } else {
                queues.computeIfAbsent(partition, unused -> new ArrayDeque<>()).add(outgoing);
            }
        }
        if (!condemned.isEmpty()) {
            uplink.condemn(localTopic, condemned).join();
        }
        TopicRules judgedBy = rules;
        long taken = newest;
        return finish(round, queues, () -> {
            lessons.timestampTaken(taken, judgedBy, uplink.clocks());
            onStored.run();
        });
    }

    private long presentTime() {
        long known = lessons.presentTime(uplink.clocks());
        long hinted = lessons.hintedTime(rules, uplink.clocks());
        if (hinted > known) {
            triedHint = true;
        }
        return Math.max(known, hinted);
    }

    private boolean isLimited() {
        return lessons.maxBatchBytes(rules) < uplink.settings().batchBytes() * 5L / 4;
    }

    private CompletionStage<Void> finish(Round round, Map<Integer, Queue<Outgoing>> queues, Runnable onStored) {
        int limit = lessons.maxBatchBytes(rules);
        boolean waits = isLimited() || !openedPartitions.containsAll(queues.keySet());
        queues.forEach((partition, queue) -> {
            boolean opened = openedPartitions.contains(partition);
            long room = !opened ? 0 : limit - BATCH_HEADER_BYTES;
            do {
                room -= waits ? Records.size(queue.element().record) : 0;
                round.send(queue.remove(), !opened);
            } while (!queue.isEmpty() && (!waits || Records.size(queue.element().record) <= room));
        });
        queues.values().removeIf(Queue::isEmpty);
        round.countDown();
        if (!queues.isEmpty()) {
            return round.stored.thenComposeAsync(
                    stored -> finish(new Round(round.parcel), queues, onStored), session.executor());
        }
        CompletionStage<Void> stored = round.stored.thenRun(onStored);
        return waits ? stored : CompletableFuture.completedStage(null);
    }

    /** Records that are in flight together. Their callbacks run on the producer's thread. */
    private final class Round {
        final CompletableFuture<Boolean> stored = new CompletableFuture<>();
        private final Message<Parcel> parcel;
        private final AtomicInteger open = new AtomicInteger(1);

        Round(Message<Parcel> parcel) {
            this.parcel = parcel;
        }

        @SuppressWarnings("FutureReturnValueIgnored") // The callback hears all that the future would.
        void send(Outgoing outgoing, boolean opens) {
            // The callback outlives the record by a round trip, so it must not hold on to it.
            long position = outgoing.position;
            boolean hasPresentTime = outgoing.hasPresentTime;

            open.incrementAndGet();
            clients.producer.send(outgoing.record, (metadata, error) -> {
                if (error != null) {
                    refused(position, hasPresentTime, error);
                    return;
                }
                if (opens) {
                    openedPartitions.add(metadata.partition());
                }
                countDown();
            });
        }

        void countDown() {
            if (open.decrementAndGet() == 0) {
                stored.complete(true);
            }
        }

        private void refused(long position, boolean hasPresentTime, Exception error) {
            if (Faults.isTooLarge(error) && !uplink.settings().exactlyOnce()) {
                // It was alone in its batch, so all others keep their order, and the lane goes on.
                var unused = condemn(position, error).thenRun(this::countDown);
                return;
            }
            Fault fault = Faults.explain(error, Fault.Scope.TOPIC);
            if (Faults.isHopeless(error)) {
                var unused = condemn(position, error);
            } else if (Faults.isTimestamp(error) && triedHint) {
                lessons.hintRefused();
            } else if (Faults.isTimestamp(error)) {
                lessons.timestampRefused(localTopic, position);
                if (hasPresentTime) {
                    fault = new Fault(
                            Fault.Scope.TOPIC,
                            "the broker refuses the present time of this device's clock, "
                                    + Instant.ofEpochMilli(lessons.presentTime(uplink.clocks())) + "; set the clock");
                }
            }
            session.fail(parcel, fault);
            clients.stopSending();
        }

        private CompletableFuture<?> condemn(long position, Exception error) {
            String reason = (Faults.isTooLarge(error) ? "too large: " : "invalid: ") + error.getMessage();
            return uplink.condemn(localTopic, new TreeMap<>(Map.of(position, reason)));
        }
    }
}
