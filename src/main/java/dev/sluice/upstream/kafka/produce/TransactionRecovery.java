package dev.sluice.upstream.kafka.produce;

import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.UpstreamException.Scope;
import dev.sluice.upstream.kafka.client.TransactionErrors;
import dev.sluice.upstream.kafka.produce.TransactionJournal.TransactionalId;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestGroup;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestTopics;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.FindCoordinatorRequest.CoordinatorType;
import org.apache.kafka.common.requests.InitProducerIdRequest;
import org.apache.kafka.common.requests.InitProducerIdResponse;
import org.apache.kafka.common.requests.OffsetFetchRequest;
import org.apache.kafka.common.requests.OffsetFetchResponse;

/**
 * Fences the abandoned transactional ids, and finds out whether their last transactions committed. Only the topics of a
 * transaction that may have committed wait for this, because fencing does not finish while one of the transaction's
 * partitions is down.
 */
final class TransactionRecovery {
    private static final long NO_OFFSET = -1;
    private static final long RETRY_MILLIS = 10_000;

    private final ProducerContext context;
    private final TransactionJournal journal;
    private final Runnable wakeTopics;
    private final Set<TransactionalId> inProgress = new LinkedHashSet<>();
    private final Map<TransactionalId, UpstreamException> failures = new HashMap<>();

    TransactionRecovery(ProducerContext context, Runnable wakeTopics) {
        this.context = context;
        this.journal = context.state.journal;
        this.wakeTopics = wakeTopics;
    }

    /** Starts to resolve the ids that have been abandoned since the last call. */
    void start() {
        journal.abandoned().stream().filter(inProgress::add).forEach(this::fence);
    }

    /**
     * Returns whether the journal knows which messages of the topic are committed.
     *
     * @throws UpstreamException if it does not, and the cluster cannot tell for now
     */
    boolean isResolved(String localTopic) {
        for (TransactionalId id : inProgress) {
            if (journal.isInDoubt(id, localTopic)) {
                UpstreamException failure = failures.get(id);
                if (failure != null) {
                    throw failure;
                }
                return false;
            }
        }
        return true;
    }

    private void fence(TransactionalId id) {
        CoordinatorClient coordinators = new CoordinatorClient(context, id.name);
        coordinators.onGiveUp(failure -> failed(id, failure));
        InitProducerIdRequestData request = new InitProducerIdRequestData()
                .setTransactionalId(id.name)
                .setTransactionTimeoutMs(context.settings.transactionTimeoutMillis());
        coordinators.call(
                CoordinatorType.TRANSACTION,
                new InitProducerIdRequest.Builder(request),
                InitProducerIdResponse.class,
                response -> {
                    if (response.error() != Errors.NONE) {
                        failed(id, TransactionErrors.translate(response.error(), id.name));
                    } else if (journal.isInDoubt(id)) {
                        readOffset(id, coordinators);
                    } else {
                        resolve(id, NO_OFFSET);
                    }
                });
    }

    private void readOffset(TransactionalId id, CoordinatorClient coordinators) {
        OffsetFetchRequestTopics anchor = new OffsetFetchRequestTopics()
                .setName(context.settings.cluster().anchorTopic())
                .setPartitionIndexes(List.of(0));
        OffsetFetchRequestData request = new OffsetFetchRequestData()
                .setRequireStable(true)
                .setGroups(List.of(
                        new OffsetFetchRequestGroup().setGroupId(id.name).setTopics(List.of(anchor))));
        coordinators.call(
                CoordinatorType.GROUP,
                OffsetFetchRequest.Builder.forTopicNames(request, true),
                OffsetFetchResponse.class,
                response -> {
                    Errors error = CoordinatorClient.errorOf(response);
                    if (error == Errors.NONE || error == Errors.GROUP_ID_NOT_FOUND) {
                        resolve(
                                id,
                                response.group(id.name).topics().stream()
                                        .flatMap(topic -> topic.partitions().stream())
                                        .mapToLong(partition -> partition.committedOffset())
                                        .max()
                                        .orElse(NO_OFFSET));
                    } else {
                        failed(
                                id,
                                error == Errors.TOPIC_AUTHORIZATION_FAILED
                                        ? TransactionErrors.anchorRefused(anchor.name())
                                        : TransactionErrors.translate(error, id.name));
                    }
                });
    }

    private void resolve(TransactionalId id, long committedNumber) {
        inProgress.remove(id);
        failures.remove(id);
        journal.resolve(id, committedNumber);
        // If this is lost, the id is resolved again. The next commit saves the journal before it could matter.
        context.store.saveJournal(journal.encode(), saved -> {});
        wakeTopics.run();
    }

    private void failed(TransactionalId id, UpstreamException failure) {
        if (failure.scope() != Scope.CLUSTER) {
            failures.put(
                    id,
                    new UpstreamException(
                            Scope.TOPIC_UNAVAILABLE,
                            "it is not yet known how its last transaction ended: " + failure.reason()));
            context.wakeAt(context.now() + RETRY_MILLIS, () -> fence(id));
            wakeTopics.run();
        } else if (journal.isInDoubt(id)) {
            throw new UpstreamException(
                    Scope.CLUSTER,
                    "no permission to learn how the last transaction ended: that needs the transactional id and the group "
                            + id.name + " (" + failure.reason() + ")");
        } else {
            // A renamed or cloned agent may not be authorized for the old id. The broker then times its transaction
            // out.
            resolve(id, NO_OFFSET);
        }
    }
}
