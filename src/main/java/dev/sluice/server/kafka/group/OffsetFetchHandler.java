package dev.sluice.server.kafka.group;

import dev.sluice.server.access.Client;
import dev.sluice.server.kafka.protocol.Request;
import dev.sluice.server.kafka.protocol.RequestMemoryPool;
import dev.sluice.subscription.Cursor;
import dev.sluice.subscription.Subscription;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestTopic;
import org.apache.kafka.common.message.OffsetFetchResponseData;
import org.apache.kafka.common.message.OffsetFetchResponseData.OffsetFetchResponsePartition;
import org.apache.kafka.common.message.OffsetFetchResponseData.OffsetFetchResponseTopic;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** Tells consumers and tools where a group resumes. Asking creates no group. */
final class OffsetFetchHandler {
    /** The objects and the encoded bytes of one partition in the response, without its metadata. */
    private static final int PARTITION_BYTES = 96;

    private final Groups groups;
    private final ExpiryFilter expiry;
    private final OffsetStore store;

    OffsetFetchHandler(Groups groups, ExpiryFilter expiry, OffsetStore store) {
        this.expiry = expiry;
        this.groups = groups;
        this.store = store;
    }

    OffsetFetchResponseData fetch(Request request, Caller caller) {
        OffsetFetchRequestData data = request.read(OffsetFetchRequestData::new);
        OffsetFetchResponseData response = new OffsetFetchResponseData();
        Errors error = caller.errorOf(data.groupId(), () -> {
            Subscription subscription = groups.find(data.groupId(), caller.client());
            if (subscription != null && data.topics() != null) {
                // A monitor asks for all topics, and must not keep an abandoned group from expiring.
                subscription.touch();
                expiry.onUse(subscription, request.clientId(), caller);
            }
            long bytes = request.size();
            for (OffsetFetchRequestTopic asked :
                    data.topics() != null ? data.topics() : all(subscription, caller.client())) {
                OffsetFetchResponseTopic topic =
                        caller.session().passes(() -> caller.client().checkRead(asked.name()))
                                ? describe(subscription, asked, data.topics() == null)
                                : withoutOffsets(asked, Errors.TOPIC_AUTHORIZATION_FAILED);
                for (OffsetFetchResponsePartition partition : topic.partitions()) {
                    bytes += PARTITION_BYTES + 3L * partition.metadata().length();
                }
                if (bytes > RequestMemoryPool.SMALL_REQUEST_BYTES) {
                    request.memory.require(bytes);
                }
                if (data.topics() != null || !topic.partitions().isEmpty()) {
                    response.topics().add(topic);
                }
            }
            return Errors.NONE;
        });
        if (error == Errors.NONE) {
            return response;
        }
        // Version 1 has no error for the group as a whole.
        return request.version < 2
                ? response.setTopics(data.topics().stream()
                        .map(asked -> withoutOffsets(asked, error))
                        .toList())
                : new OffsetFetchResponseData().setErrorCode(error.code());
    }

    private static List<OffsetFetchRequestTopic> all(@Nullable Subscription subscription, Client client) {
        return subscription == null
                ? List.of()
                : subscription.cursors().keySet().stream()
                        .filter(client::mayRead)
                        .map(topic -> new OffsetFetchRequestTopic().setName(topic))
                        .toList();
    }

    /** @param all whether to describe each partition that has an offset, in place of those that were asked for */
    private OffsetFetchResponseTopic describe(
            @Nullable Subscription subscription, OffsetFetchRequestTopic asked, boolean all) {
        Cursor cursor = subscription == null ? null : subscription.cursor(asked.name());
        CommittedOffsets offsets = subscription == null ? null : store.read(subscription, asked.name());
        if (subscription == null || cursor == null || offsets == null) {
            return withoutOffsets(asked, Errors.NONE);
        }
        long logStart = store.logStart(asked.name());
        OffsetFetchResponseTopic topic = new OffsetFetchResponseTopic().setName(asked.name());
        for (int index : all ? IntStream.range(0, offsets.partitions()).boxed().toList() : asked.partitionIndexes()) {
            OffsetFetchResponsePartition partition = withoutOffset(index, Errors.NONE);
            if (index >= 0 && index < offsets.partitions()) {
                long offset = offsets.resumeOffset(index, logStart, subscription.declares(asked.name()));
                // The fetch of an offset that is gone fails, which is how Kafka tells a consumer of missed messages.
                boolean hasMissed = cursor.hasGap() && cursor.position() < logStart && offset == logStart;
                partition
                        .setCommittedOffset(hasMissed ? cursor.position() : offset)
                        .setMetadata(offsets.entry(index).metadata());
            }
            if (!all || partition.committedOffset() != CommittedOffsets.NO_OFFSET) {
                topic.partitions().add(partition);
            }
        }
        return topic;
    }

    private static OffsetFetchResponseTopic withoutOffsets(OffsetFetchRequestTopic asked, Errors error) {
        return new OffsetFetchResponseTopic()
                .setName(asked.name())
                .setPartitions(asked.partitionIndexes().stream()
                        .map(index -> withoutOffset(index, error))
                        .toList());
    }

    private static OffsetFetchResponsePartition withoutOffset(int index, Errors error) {
        return new OffsetFetchResponsePartition()
                .setPartitionIndex(index)
                .setCommittedOffset(CommittedOffsets.NO_OFFSET)
                .setErrorCode(error.code());
    }
}
