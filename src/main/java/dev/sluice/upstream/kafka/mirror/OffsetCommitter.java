package dev.sluice.upstream.kafka.mirror;

import dev.sluice.upstream.kafka.metadata.Lookups;
import dev.sluice.upstream.kafka.network.BlockingClient;
import dev.sluice.upstream.kafka.network.BrokerAddress;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetCommitRequestData.OffsetCommitRequestPartition;
import org.apache.kafka.common.message.OffsetCommitRequestData.OffsetCommitRequestTopic;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.FindCoordinatorRequest.CoordinatorType;
import org.apache.kafka.common.requests.OffsetCommitRequest;
import org.apache.kafka.common.requests.OffsetCommitResponse;
import org.jspecify.annotations.Nullable;

/**
 * Commits a mirror's offsets to a consumer group, only so that the broker's tools can show the mirror's lag. The mirror
 * never waits for a commit, and a commit that fails is left to the next one.
 */
final class OffsetCommitter {
    private final BlockingClient client;
    private final String group;
    private final String topic;

    private @Nullable BrokerAddress coordinator;
    private CompletableFuture<?> inFlight = CompletableFuture.completedFuture(null);
    private @Nullable Map<Integer, Long> next;

    OffsetCommitter(BlockingClient client, String group, String topic) {
        this.client = client;
        this.group = group;
        this.topic = topic;
    }

    /** Sets the offsets that {@link #poll} commits next. */
    void commit(Map<Integer, Long> offsets) {
        next = Map.copyOf(offsets);
    }

    /** Advances the commits without waiting. */
    void poll() throws InterruptedException {
        Map<Integer, Long> offsets = next;
        if (offsets != null && inFlight.isDone()) {
            next = null;
            inFlight = coordinator != null ? send(coordinator, offsets) : findCoordinatorAndSend(offsets);
        }
        if (!inFlight.isDone()) {
            client.pollNow();
        }
    }

    private CompletableFuture<Void> findCoordinatorAndSend(Map<Integer, Long> offsets) {
        return Lookups.coordinator(client, CoordinatorType.GROUP, group)
                .thenCompose(found -> found.errorCode() == Errors.NONE.code()
                        ? send(new BrokerAddress(found.host(), found.port()), offsets)
                        : CompletableFuture.completedFuture(null));
    }

    private CompletableFuture<Void> send(BrokerAddress broker, Map<Integer, Long> offsets) {
        List<OffsetCommitRequestPartition> partitions = offsets.entrySet().stream()
                .map(offset -> new OffsetCommitRequestPartition()
                        .setPartitionIndex(offset.getKey())
                        .setCommittedOffset(offset.getValue()))
                .toList();
        OffsetCommitRequestData request = new OffsetCommitRequestData()
                .setGroupId(group)
                .setTopics(List.of(new OffsetCommitRequestTopic().setName(topic).setPartitions(partitions)));
        coordinator = null;
        return client.submit(broker, OffsetCommitRequest.Builder.forTopicNames(request))
                .thenAccept(outcome -> {
                    if (BlockingClient.responseOf(outcome, OffsetCommitResponse.class)
                            .errorCounts()
                            .containsKey(Errors.NONE)) {
                        coordinator = broker;
                    }
                });
    }
}
