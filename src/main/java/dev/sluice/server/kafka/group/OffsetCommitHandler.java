package dev.sluice.server.kafka.group;

import dev.sluice.message.internal.text.Text;
import dev.sluice.server.kafka.fetch.PartitionLogs;
import dev.sluice.server.kafka.protocol.ApiErrorException;
import dev.sluice.server.kafka.protocol.Request;
import dev.sluice.subscription.Subscription;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetCommitRequestData.OffsetCommitRequestPartition;
import org.apache.kafka.common.message.OffsetCommitResponseData;
import org.apache.kafka.common.message.OffsetCommitResponseData.OffsetCommitResponsePartition;
import org.apache.kafka.common.message.OffsetCommitResponseData.OffsetCommitResponseTopic;
import org.apache.kafka.common.message.OffsetDeleteRequestData;
import org.apache.kafka.common.message.OffsetDeleteResponseData;
import org.apache.kafka.common.message.OffsetDeleteResponseData.OffsetDeleteResponsePartition;
import org.apache.kafka.common.message.OffsetDeleteResponseData.OffsetDeleteResponseTopic;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** Handles the requests that change a group's offsets. Each is answered once its change is synced. */
final class OffsetCommitHandler {
    private final Groups groups;
    private final ExpiryFilter expiry;
    private final OffsetStore store;

    private final PartitionLogs logs;

    OffsetCommitHandler(Groups groups, ExpiryFilter expiry, OffsetStore store, PartitionLogs logs) {
        this.expiry = expiry;
        this.logs = logs;
        this.groups = groups;
        this.store = store;
    }

    CompletableFuture<OffsetCommitResponseData> commit(Request request, Caller caller) {
        OffsetCommitRequestData data = request.read(OffsetCommitRequestData::new);
        Function<Errors, OffsetCommitResponseData> refusal = error -> respond(data, (topic, partition) -> error);
        return caller.attempt(data.groupId(), refusal, () -> {
            // A reload that lowers these numbers after the member is checked is noticed when the commit is applied.
            Map<String, Integer> partitions = new HashMap<>();
            data.topics().forEach(topic -> partitions.put(topic.name(), store.partitions(topic.name())));
            Errors error = checkMember(groups.find(data.groupId(), caller.client()), data);
            if (error != Errors.NONE) {
                return CompletableFuture.completedFuture(refusal.apply(error));
            }
            if (data.topics().stream().noneMatch(topic -> caller.client().mayRead(topic.name()))) {
                // Such a request must not create the group.
                data.topics().forEach(topic -> caller.client().checkRead(topic.name()));
                return CompletableFuture.completedFuture(refusal.apply(Errors.NONE));
            }
            return groups.open(data.groupId(), caller.client(), subscription -> {
                MissedRanges missed = expiry.onUse(subscription, request.clientId(), caller);
                return groups.activate(subscription)
                        .offsets
                        .write(changes -> respond(
                                data,
                                (topic, partition) -> caller.errorOf(data.groupId(), () -> {
                                    checkPartition(caller, topic, partition.partitionIndex());
                                    changes.requirePartitions(topic, partitions.getOrDefault(topic, 0));
                                    commit(data, missed, topic, partition, changes);
                                    return Errors.NONE;
                                })));
            });
        });
    }

    private void commit(
            OffsetCommitRequestData data,
            MissedRanges missed,
            String topic,
            OffsetCommitRequestPartition partition,
            OffsetChanges changes) {
        int index = partition.partitionIndex();
        long offset = partition.committedOffset();
        int leaderEpoch = partition.committedLeaderEpoch();
        if (leaderEpoch >= 0
                && changes.advances(topic, index, offset)
                && offset > logs.validEnd(topic, index, leaderEpoch)) {
            throw new ApiErrorException(
                    Errors.OFFSET_OUT_OF_RANGE,
                    "it cannot commit offset " + offset + " in topic " + topic
                            + ", because it has not read that far since the store or the topic's partitions changed");
        }
        // A tool that resets offsets is no member, and has read no record whose epoch it could give.
        boolean isReset =
                leaderEpoch < 0 && ClassicGroup.isStandalone(data.memberId(), data.generationIdOrMemberEpoch());
        long adjusted = missed.adjustCommit(topic, offset);
        changes.commit(
                topic,
                index,
                isReset ? offset : adjusted,
                Objects.requireNonNullElse(partition.committedMetadata(), ""),
                isReset);
    }

    private Errors checkMember(@Nullable Subscription subscription, OffsetCommitRequestData data) {
        ActiveGroup group = groups.activeGroup(subscription);
        int generation = data.generationIdOrMemberEpoch();
        if (group != null) {
            return group.change(
                    now -> group.rebalances.checkCommit(data.memberId(), data.groupInstanceId(), generation, now));
        }
        return ClassicGroup.isStandalone(data.memberId(), generation) ? Errors.NONE : Errors.UNKNOWN_MEMBER_ID;
    }

    private void checkPartition(Caller caller, String topic, int partition) {
        caller.client().checkRead(topic);
        if (!store.hasPartition(topic, partition)) {
            throw new ApiErrorException(
                    Errors.UNKNOWN_TOPIC_OR_PARTITION, "topic " + Text.quote(topic) + " has no partition " + partition);
        }
    }

    private static OffsetCommitResponseData respond(
            OffsetCommitRequestData data, BiFunction<String, OffsetCommitRequestPartition, Errors> outcome) {
        OffsetCommitResponseData response = new OffsetCommitResponseData();
        for (var topic : data.topics()) {
            OffsetCommitResponseTopic result = new OffsetCommitResponseTopic().setName(topic.name());
            topic.partitions()
                    .forEach(partition -> result.partitions()
                            .add(new OffsetCommitResponsePartition()
                                    .setPartitionIndex(partition.partitionIndex())
                                    .setErrorCode(outcome.apply(topic.name(), partition)
                                            .code())));
            response.topics().add(result);
        }
        return response;
    }

    CompletableFuture<OffsetDeleteResponseData> delete(Request request, Caller caller) {
        OffsetDeleteRequestData data = request.read(OffsetDeleteRequestData::new);
        Function<Errors, OffsetDeleteResponseData> refusal =
                error -> new OffsetDeleteResponseData().setErrorCode(error.code());
        return caller.attempt(data.groupId(), refusal, () -> {
            Subscription subscription = groups.find(data.groupId(), caller.client());
            if (subscription == null) {
                return CompletableFuture.completedFuture(refusal.apply(Errors.GROUP_ID_NOT_FOUND));
            }
            caller.session().logRequest(caller.client(), "delete offsets of group " + Text.quote(data.groupId()));
            ActiveGroup group = groups.activate(subscription);
            return group.offsets.write(changes -> delete(data, caller, group.rebalances, changes));
        });
    }

    private OffsetDeleteResponseData delete(
            OffsetDeleteRequestData data, Caller caller, ClassicGroup group, OffsetChanges changes) {
        OffsetDeleteResponseData response = new OffsetDeleteResponseData();
        for (var topic : data.topics()) {
            boolean isRead = group.members().stream()
                    .anyMatch(member -> member.joined.topics().contains(topic.name()));
            OffsetDeleteResponseTopic result = new OffsetDeleteResponseTopic().setName(topic.name());
            for (var partition : topic.partitions()) {
                Errors error = caller.errorOf(data.groupId(), () -> {
                    checkPartition(caller, topic.name(), partition.partitionIndex());
                    if (isRead) {
                        return Errors.GROUP_SUBSCRIBED_TO_TOPIC;
                    }
                    changes.delete(topic.name(), partition.partitionIndex());
                    return Errors.NONE;
                });
                result.partitions()
                        .add(new OffsetDeleteResponsePartition()
                                .setPartitionIndex(partition.partitionIndex())
                                .setErrorCode(error.code()));
            }
            response.topics().add(result);
        }
        return response;
    }
}
