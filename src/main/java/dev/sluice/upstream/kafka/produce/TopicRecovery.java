package dev.sluice.upstream.kafka.produce;

import dev.sluice.message.internal.Backoff;
import dev.sluice.store.log.StoreClock;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.UpstreamException.Scope;
import dev.sluice.upstream.kafka.client.KafkaErrors;
import dev.sluice.upstream.kafka.client.ProduceErrors;
import dev.sluice.upstream.kafka.metadata.TopicMetadata;
import dev.sluice.upstream.kafka.network.BrokerAddress;
import dev.sluice.upstream.kafka.network.Transport;
import java.time.Instant;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import org.apache.kafka.common.message.ProduceResponseData.BatchIndexAndErrorMessage;
import org.apache.kafka.common.message.ProduceResponseData.PartitionProduceResponse;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.RecordBatch;

/** Acts on the outcomes of one topic's record batches: it retries, changes or gives up those that were not stored. */
final class TopicRecovery {
    /** How long a partition may fail before its topic is nacked. A change of leader takes less. */
    private static final long GRACE_MILLIS = 3_000;

    /** The same for a topic that has just been created, perhaps together with a thousand others. */
    private static final long NEW_TOPIC_GRACE_MILLIS = 30_000;

    /** A partition whose oldest batch has not been stored since the given time. */
    private record Failure(long since, Errors error) {}

    private final ProducerContext context;
    private final TopicProducer topic;
    private final Delivery delivery;
    private final Backoff backoff = new Backoff(20, 500);
    private final Map<PartitionQueue, Failure> failures = new LinkedHashMap<>();
    private long retryAt = Long.MIN_VALUE;

    TopicRecovery(ProducerContext context, TopicProducer topic, Delivery delivery) {
        this.context = context;
        this.topic = topic;
        this.delivery = delivery;
    }

    boolean isBackingOff() {
        return context.now() < retryAt;
    }

    boolean hasFailures() {
        return !failures.isEmpty();
    }

    /**
     * Returns whether the partitions that have failed look usable again. Sending to one that is not would cost bytes,
     * and would abort the transaction that other topics share.
     */
    boolean isWorthTrying() {
        for (Map.Entry<PartitionQueue, Failure> failure : List.copyOf(failures.entrySet())) {
            PartitionQueue partition = failure.getKey();
            TopicMetadata.Partition metadata = topic.lookup.partition(partition.index);
            Errors error = failure.getValue().error;
            boolean shortOfReplicas = (error == Errors.NOT_ENOUGH_REPLICAS
                            || error == Errors.NOT_ENOUGH_REPLICAS_AFTER_APPEND)
                    && metadata.inSyncReplicas()
                            < Math.min(metadata.replicas(), topic.buffer.rules().minInSyncReplicas());
            if (partition.index >= topic.buffer.partitionCount()) {
                failures.remove(partition);
            } else if (metadata.leader() == null || shortOfReplicas) {
                Errors cause = shortOfReplicas ? error : Errors.LEADER_NOT_AVAILABLE;
                retry(partition, ProduceErrors.unavailable(cause, partition.index, null), cause);
                return false;
            }
        }
        return true;
    }

    void onResponse(PartitionQueue partition, ProducerBatch batch, PartitionProduceResponse response) {
        Errors error = Errors.forCode(response.errorCode());
        ProduceErrors.Meaning meaning = ProduceErrors.meaningOf(error);
        if (meaning == ProduceErrors.Meaning.STORED) {
            stored(partition, batch, response);
            return;
        }
        batch.inDoubt |= meaning == ProduceErrors.Meaning.RETRY_IN_DOUBT;
        partition.attemptFailed();
        // Behind a batch that was not stored, the error may be a mere consequence. The batch is sent again in its turn.
        if (!partition.isOldest(batch) || (meaning == ProduceErrors.Meaning.SEQUENCE_LOST && !batch.sentAsOldest)) {
            return;
        }
        String detail = Objects.requireNonNullElse(response.errorMessage(), error.message());
        switch (meaning) {
            case RETRY, RETRY_IN_DOUBT ->
                retry(partition, ProduceErrors.unavailable(error, partition.index, detail), error);
            case SEQUENCE_LOST, FENCED -> {
                if (error != Errors.OUT_OF_ORDER_SEQUENCE_NUMBER) {
                    delivery.fenced();
                }
                topic.discard(partition);
                retry(partition, ProduceErrors.unavailable(error, partition.index, detail), error);
            }
            case TOO_LARGE -> tooLarge(partition, batch, detail);
            case INVALID_RECORDS, INVALID_TIMESTAMPS -> invalid(partition, batch, response, meaning, detail);
            case UNSUPPORTED_CODEC -> codecRefused(partition, batch, detail);
            case TOPIC_REFUSED -> topic.onFailure(refusal(error, detail, Scope.TOPIC));
            case CLUSTER_REFUSED -> throw refusal(error, detail, Scope.CLUSTER);
            case STORED -> throw new AssertionError();
        }
    }

    private static UpstreamException refusal(Errors error, String detail, Scope scope) {
        return KafkaErrors.translate(error.exception(detail), scope);
    }

    private void stored(PartitionQueue partition, ProducerBatch batch, PartitionProduceResponse response) {
        StoreClock.Reading now = context.store.now();
        if (partition.isOldest(batch)) {
            failures.remove(partition);
            backoff.reset();
        }
        partition.stored(batch, now.elapsed());
        topic.buffer.oversizedRequestsClosed = 0;
        // With acks=0 there is no response, and one for a duplicate does not tell the timestamps reliably.
        if (context.settings.acks() != 0 && response.errorCode() == Errors.NONE.code() && !batch.inDoubt) {
            boolean logAppendTime = response.logAppendTimeMs() != RecordBatch.NO_TIMESTAMP;
            topic.buffer.timestampTypeSeen(logAppendTime);
            if (!logAppendTime) {
                context.state.brokerClock.timestampAccepted(batch.timestamps.max(), topic.buffer.rules(), now);
            }
        }
    }

    void onDisconnect(PartitionQueue partition, ProducerBatch batch, Transport.Disconnected disconnected) {
        batch.inDoubt = true;
        partition.attemptFailed();
        if (disconnected.closedByPeer()
                && batch.size() > ProducerSettings.SAFE_REQUEST_BYTES
                && ++topic.buffer.oversizedRequestsClosed > 1) {
            batch.locate(
                    0,
                    (lane, position) -> topic.onFailure(new UpstreamException(
                            Scope.TOPIC,
                            "the broker closes the connection on the message at position " + position + " of topic "
                                    + lane.localTopic + ", which takes " + batch.size()
                                    + " bytes; raise the broker's limit, or set "
                                    + context.settings.cluster().key("client.max.request.size")
                                    + " to make such messages dead letters")));
        } else if (partition.isOldest(batch)) {
            leaderFailed(partition, disconnected.cause());
        }
    }

    /** Called when a connection has failed on which the topic had batches to send. */
    void brokerFailed(BrokerAddress broker, UpstreamException cause) {
        topic.buffer.partitions().stream()
                .filter(partition -> !partition.batches().isEmpty()
                        && broker.equals(topic.lookup.partition(partition.index).leader()))
                .findFirst()
                .ifPresent(partition -> leaderFailed(partition, cause));
    }

    private void leaderFailed(PartitionQueue partition, UpstreamException cause) {
        // If no broker is reachable, the session ends with that cause, and no topic is to blame.
        context.wakeAt(context.now(), () -> {
            if (!partition.batches().isEmpty()) {
                retry(
                        partition,
                        new UpstreamException(
                                Scope.TOPIC_UNAVAILABLE,
                                "the leader of partition " + partition.index + " is unreachable: " + cause.reason()),
                        Errors.NETWORK_EXCEPTION);
            }
        });
    }

    void partitionRefused(PartitionQueue partition, Errors error) {
        if (error == Errors.TOPIC_AUTHORIZATION_FAILED) {
            topic.onFailure(refusal(error, error.message(), Scope.TOPIC));
        } else {
            retry(partition, ProduceErrors.unavailable(error, partition.index, null), error);
        }
    }

    /** Tries the partition again with fresh metadata, or nacks the topic if the partition has failed for too long. */
    void retry(PartitionQueue partition, UpstreamException cause, Errors error) {
        long now = context.now();
        Failure earlier = failures.get(partition);
        Failure failure = new Failure(earlier == null ? now : earlier.since, error);
        failures.put(partition, failure);
        topic.lookup.invalidateMetadata();
        boolean mayBeStarting = topic.lookup.isYoungerThan(NEW_TOPIC_GRACE_MILLIS)
                && error != Errors.NOT_ENOUGH_REPLICAS
                && error != Errors.NETWORK_EXCEPTION;
        if (now - failure.since >= GRACE_MILLIS && !mayBeStarting) {
            topic.lookup.invalidateRules();
            topic.onFailure(cause);
        } else if (!isBackingOff()) {
            retryAt = now + backoff.nextDelayMillis();
            context.wakeAt(retryAt, topic::wake);
        }
    }

    private void tooLarge(PartitionQueue partition, ProducerBatch batch, String detail) {
        if (batch.count == 1) {
            markDeadLetters(batch, Map.of(0, "too large: " + detail));
        } else {
            topic.buffer.batchTooLarge(batch.size());
            topic.lookup.invalidateRules();
        }
        topic.discard(partition);
    }

    private void invalid(
            PartitionQueue partition,
            ProducerBatch batch,
            PartitionProduceResponse response,
            ProduceErrors.Meaning meaning,
            String detail) {
        Map<Integer, String> reasons = new TreeMap<>();
        BitSet badTimestamps = new BitSet();
        for (BatchIndexAndErrorMessage named : response.recordErrors()) {
            String reason = Objects.requireNonNullElse(named.batchIndexErrorMessage(), detail);
            if (named.batchIndex() < 0 || named.batchIndex() >= batch.count) {
                continue;
            }
            // One response has one code for all its records, so only the text tells the two kinds apart.
            if (reason.startsWith("Timestamp ")) {
                badTimestamps.set(named.batchIndex());
            } else if (meaning == ProduceErrors.Meaning.INVALID_RECORDS) {
                reasons.put(named.batchIndex(), "invalid: " + reason);
            }
        }
        if (meaning == ProduceErrors.Meaning.INVALID_TIMESTAMPS && badTimestamps.isEmpty()) {
            badTimestamps.set(0, batch.count);
        }
        if (badTimestamps.isEmpty() && reasons.isEmpty()) {
            if (batch.count == 1) {
                reasons.put(0, "invalid: " + detail);
            } else {
                batch.locate(batch.count / 2, (lane, position) -> lane.batchStarts.add(position));
            }
        }
        markDeadLetters(batch, reasons);
        topic.discard(partition);
        if (!badTimestamps.isEmpty() || !reasons.isEmpty()) {
            topic.lookup.invalidateRules();
        }
        if (!badTimestamps.isEmpty()) {
            timestampsRefused(batch, badTimestamps);
        }
    }

    private void timestampsRefused(ProducerBatch batch, BitSet refused) {
        BitSet original = (BitSet) refused.clone();
        original.andNot(batch.timestamps.retimed());
        if (!original.isEmpty()) {
            original.stream()
                    .forEach(index -> batch.locate(
                            index, (lane, position) -> lane.retimeBefore = Math.max(lane.retimeBefore, position + 1)));
        } else if (batch.timestamps.hinted()) {
            context.state.brokerClock.hintRefused();
        } else if (!batch.inDoubt) {
            // A batch in doubt may have waited through an outage, and simply gets a newer time.
            topic.onFailure(new UpstreamException(
                    Scope.TOPIC,
                    "the broker refuses the present time of this device's clock, "
                            + Instant.ofEpochMilli(batch.timestamps.max()) + "; set the clock"));
        }
    }

    void codecRefused(PartitionQueue partition, ProducerBatch batch, String detail) {
        topic.discard(partition);
        if (!context.state.compression.stepDown(batch.compression)) {
            topic.onFailure(
                    new UpstreamException(Scope.TOPIC, "the broker refuses the format of the records: " + detail));
        }
    }

    private void markDeadLetters(ProducerBatch batch, Map<Integer, String> reasonsByIndex) {
        Map<LaneProgress, NavigableMap<Long, String>> byLane = new LinkedHashMap<>();
        reasonsByIndex.forEach((index, reason) -> batch.locate(
                index,
                (lane, position) ->
                        byLane.computeIfAbsent(lane, unused -> new TreeMap<>()).put(position, reason)));
        byLane.forEach(topic::markDeadLetters);
    }
}
