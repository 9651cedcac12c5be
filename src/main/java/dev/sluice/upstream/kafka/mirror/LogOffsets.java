package dev.sluice.upstream.kafka.mirror;

import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.kafka.client.KafkaErrors;
import dev.sluice.upstream.kafka.metadata.TopicLeaders;
import dev.sluice.upstream.kafka.network.BlockingClient;
import dev.sluice.upstream.kafka.network.Transport;
import dev.sluice.upstream.kafka.network.Transport.Outcome;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Predicate;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.message.ListOffsetsRequestData.ListOffsetsPartition;
import org.apache.kafka.common.message.ListOffsetsRequestData.ListOffsetsTopic;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData.OffsetForLeaderPartition;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData.OffsetForLeaderTopic;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData.OffsetForLeaderTopicCollection;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.ListOffsetsRequest;
import org.apache.kafka.common.requests.ListOffsetsResponse;
import org.apache.kafka.common.requests.OffsetsForLeaderEpochRequest;
import org.apache.kafka.common.requests.OffsetsForLeaderEpochResponse;

/** Asks a topic's leaders, all at once, about the offsets in their logs. Results are by partition. */
record LogOffsets(BlockingClient client, TopicLeaders leaders) {
    Map<Integer, Long> starts() throws InterruptedException {
        return list(ListOffsetsRequest.EARLIEST_TIMESTAMP, IsolationLevel.READ_COMMITTED);
    }

    /** Returns the high watermarks, which are after every record that a producer has had acknowledged. */
    Map<Integer, Long> ends() throws InterruptedException {
        return list(ListOffsetsRequest.LATEST_TIMESTAMP, IsolationLevel.READ_UNCOMMITTED);
    }

    /** Returns the last stable offsets, which are before any open transaction. No fetch returns a later record. */
    Map<Integer, Long> stableEnds() throws InterruptedException {
        return list(ListOffsetsRequest.LATEST_TIMESTAMP, IsolationLevel.READ_COMMITTED);
    }

    private Map<Integer, Long> list(long timestamp, IsolationLevel isolation) throws InterruptedException {
        Map<Integer, Long> offsets = new HashMap<>();
        for (Outcome outcome :
                askLeaders(partition -> true, partitions -> listRequest(partitions, timestamp, isolation))) {
            BlockingClient.responseOf(outcome, ListOffsetsResponse.class).topics().stream()
                    .flatMap(topic -> topic.partitions().stream())
                    .forEach(result -> {
                        checkError(result.partitionIndex(), result.errorCode());
                        offsets.put(result.partitionIndex(), result.offset());
                    });
        }
        if (offsets.size() != leaders.partitions()) {
            throw new UpstreamException(
                    UpstreamException.Scope.TOPIC_UNAVAILABLE,
                    "the brokers do not report the offsets of all partitions");
        }
        return offsets;
    }

    private ListOffsetsRequest.Builder listRequest(List<Integer> partitions, long timestamp, IsolationLevel isolation) {
        List<ListOffsetsPartition> wanted = partitions.stream()
                .map(partition -> new ListOffsetsPartition()
                        .setPartitionIndex(partition)
                        .setCurrentLeaderEpoch(leaders.epoch(partition))
                        .setTimestamp(timestamp))
                .toList();
        return ListOffsetsRequest.Builder.forConsumer(false, isolation)
                .setTargetTimes(
                        List.of(new ListOffsetsTopic().setName(leaders.topic()).setPartitions(wanted)));
    }

    /**
     * Returns the offsets at which the given leader epochs ended. A partition is left out if its epoch has not ended,
     * or if the broker cannot tell.
     */
    Map<Integer, Long> endsOfEpochs(Map<Integer, Integer> epochs) throws InterruptedException {
        Predicate<Integer> ended =
                partition -> leaders.epoch(partition) > epochs.getOrDefault(partition, Integer.MAX_VALUE);
        Map<Integer, Long> offsets = new HashMap<>();
        for (Outcome outcome : askLeaders(ended, partitions -> epochRequest(partitions, epochs))) {
            if (!(outcome instanceof Transport.Unsupported)) {
                BlockingClient.responseOf(outcome, OffsetsForLeaderEpochResponse.class).data().topics().stream()
                        .flatMap(topic -> topic.partitions().stream())
                        .forEach(result -> {
                            checkError(result.partition(), result.errorCode());
                            offsets.put(result.partition(), result.endOffset());
                        });
            }
        }
        offsets.values().removeIf(offset -> offset == OffsetsForLeaderEpochResponse.UNDEFINED_EPOCH_OFFSET);
        return offsets;
    }

    private OffsetsForLeaderEpochRequest.Builder epochRequest(List<Integer> partitions, Map<Integer, Integer> epochs) {
        List<OffsetForLeaderPartition> wanted = partitions.stream()
                .map(partition -> new OffsetForLeaderPartition()
                        .setPartition(partition)
                        .setCurrentLeaderEpoch(leaders.epoch(partition))
                        .setLeaderEpoch(Objects.requireNonNull(epochs.get(partition))))
                .toList();
        OffsetForLeaderTopicCollection topics = new OffsetForLeaderTopicCollection();
        topics.add(new OffsetForLeaderTopic().setTopic(leaders.topic()).setPartitions(wanted));
        return OffsetsForLeaderEpochRequest.Builder.forConsumer(topics);
    }

    private List<Outcome> askLeaders(
            Predicate<Integer> include, Function<List<Integer>, AbstractRequest.Builder<?>> request)
            throws InterruptedException {
        List<CompletableFuture<Outcome>> calls = new ArrayList<>();
        leaders.partitionsByBroker().forEach((broker, led) -> {
            List<Integer> partitions = led.stream().filter(include).toList();
            if (!partitions.isEmpty()) {
                calls.add(client.submit(broker, request.apply(partitions)));
            }
        });
        List<Outcome> outcomes = new ArrayList<>();
        for (CompletableFuture<Outcome> call : calls) {
            outcomes.add(client.await(call));
        }
        return outcomes;
    }

    private static void checkError(int partition, short code) {
        if (code != Errors.NONE.code()) {
            throw KafkaErrors.ofPartition(partition, Errors.forCode(code));
        }
    }
}
