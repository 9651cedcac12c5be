package dev.sluice.upstream.kafka.produce;

import dev.sluice.upstream.kafka.metadata.TopicRules;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.apache.kafka.common.Uuid;
import org.jspecify.annotations.Nullable;

/**
 * The record batches of one upstream topic, and what the producer has learned about the topic. It outlives sessions.
 */
final class TopicBuffer {

    /** Aims a little below a limit, because the compression ratio of the next batch is only an estimate. */
    private static final double SIZE_MARGIN = 0.95;

    /** By default, a broker forgets a producer after this long. */
    private static final long PRODUCER_EXPIRY_MILLIS = TimeUnit.DAYS.toMillis(1);

    final String name;

    /** Never shrinks, because a partition that comes back must not repeat an epoch. */
    private final List<PartitionQueue> partitions = new ArrayList<>(1);

    private final List<PartitionQueue> view = Collections.unmodifiableList(partitions);
    private Uuid id = Uuid.ZERO_UUID;
    private int partitionCount;
    private int learnedMaxBatchBytes = Integer.MAX_VALUE;
    private TopicRules rules = TopicRules.ASSUMED;

    /** Whether the broker replaces timestamps with its own, as far as a response has shown. */
    private @Nullable Boolean seenLogAppendTime;

    /** The compressed size of the last batch, as a fraction of its uncompressed size. */
    double compressionRatio = 1;

    /** Whether the last lookup has ended with the topic missing or refused. */
    boolean reportedMissing;

    /** How often in a row the broker has closed the connection on a request that one large message needed. */
    int oversizedRequestsClosed;

    TopicBuffer(String name) {
        this.name = name;
    }

    /** Returns the topic's id, which is zero if the broker has none. */
    Uuid id() {
        return id;
    }

    int partitionCount() {
        return partitionCount;
    }

    List<PartitionQueue> partitions() {
        return view;
    }

    /** Returns whether this metadata describes another topic of the same name. Brokers before 2.8 have no topic ids. */
    boolean isReplacedBy(Uuid newId, int newCount) {
        boolean lacksId = id.equals(Uuid.ZERO_UUID) || newId.equals(Uuid.ZERO_UUID);
        return lacksId ? newCount < partitionCount : !id.equals(newId);
    }

    void update(Uuid newId, int newCount) {
        if (isReplacedBy(newId, newCount)) {
            partitions.forEach(PartitionQueue::reset);
            partitionCount = 0;
            learnedMaxBatchBytes = Integer.MAX_VALUE;
            seenLogAppendTime = null;
        }
        id = newId;
        // A topic never loses partitions, so a lower count comes from a broker that is behind.
        partitionCount = Math.max(partitionCount, newCount);
        while (partitions.size() < partitionCount) {
            partitions.add(new PartitionQueue(partitions.size()));
        }
    }

    TopicRules rules() {
        return rules;
    }

    void setRules(TopicRules fresh) {
        if (fresh.maxBatchBytes() != rules.maxBatchBytes()) {
            learnedMaxBatchBytes = Integer.MAX_VALUE;
        }
        seenLogAppendTime = fresh.known() ? null : seenLogAppendTime;
        rules = fresh;
    }

    /** Returns whether the broker may replace the timestamps. While that is unknown, it must be assumed. */
    boolean mayLoseTimestamps() {
        return seenLogAppendTime != null ? seenLogAppendTime : !rules.known() || rules.logAppendTime();
    }

    void timestampTypeSeen(boolean logAppendTime) {
        seenLogAppendTime = logAppendTime;
    }

    int maxBatchBytes() {
        return Math.min(rules.maxBatchBytes(), learnedMaxBatchBytes);
    }

    /** Returns how many bytes of records will probably fit into a batch of this compressed size. */
    long rawBytesFitting(int batchBytes) {
        return Math.max(1, (long) (SIZE_MARGIN * batchBytes / compressionRatio));
    }

    void batchTooLarge(int bytes) {
        learnedMaxBatchBytes = Math.min(learnedMaxBatchBytes, Math.max(1, bytes / 2));
    }

    long batchBytes() {
        return partitions.stream()
                .flatMap(partition -> partition.batches().stream())
                .mapToLong(ProducerBatch::size)
                .sum();
    }

    boolean anyBatch(Predicate<ProducerBatch> test) {
        for (PartitionQueue partition : partitions) {
            for (ProducerBatch batch : partition.batches()) {
                if (test.test(batch)) {
                    return true;
                }
            }
        }
        return false;
    }

    /** Returns the serial of the earliest pending batch that still has a record here. */
    long lowestSerial() {
        long lowest = Long.MAX_VALUE;
        for (PartitionQueue partition : partitions) {
            for (ProducerBatch batch : partition.batches()) {
                lowest = Math.min(lowest, batch.serial);
            }
        }
        return lowest;
    }

    /** Keeps the batches although their pending batches are gone, because some may already be stored. */
    void carryOver() {
        partitions.forEach(
                partition -> partition.batches().forEach(batch -> batch.serial = ProducerBatch.CARRIED_OVER));
    }

    /** Discards the batches from before a failure, unless sending them again may prevent a duplicate. */
    void dropUnneededBatches(ProducerSettings settings, ProducerStore store) {
        long elapsed = store.now().elapsed();
        // The batch's timestamps must still be young enough for the topic to keep its records.
        long maxAgeMillis = Math.min(PRODUCER_EXPIRY_MILLIS, rules.maxAgeMillis() / 2);
        for (PartitionQueue partition : partitions) {
            Collection<ProducerBatch> batches = partition.batches();
            if (batches.isEmpty()
                    || batches.stream()
                            .anyMatch(batch -> batch.inFlight || batch.serial != ProducerBatch.CARRIED_OVER)) {
                continue;
            }
            boolean inDoubt = settings.isIdempotent() && batches.stream().anyMatch(batch -> batch.inDoubt);
            boolean wanted = batches.stream()
                    .flatMap(batch -> batch.parts.stream())
                    .anyMatch(part -> store.mayBePending(part.lane().localTopic, part.range()));
            if (!inDoubt || !wanted || elapsed - batches.iterator().next().encodedAt > maxAgeMillis) {
                partition.discard();
            }
        }
    }

    void endSession() {
        carryOver();
        for (PartitionQueue partition : partitions) {
            partition.attemptFailed();
            for (ProducerBatch batch : partition.batches()) {
                batch.inDoubt |= batch.inFlight;
                batch.inFlight = false;
            }
        }
    }

    void discardAll() {
        partitions.forEach(PartitionQueue::discard);
    }
}
