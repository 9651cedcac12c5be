package dev.sluice.upstream.kafka.produce;

import dev.sluice.runtime.Throwables;
import dev.sluice.upstream.ProducerSession;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.kafka.client.KafkaErrors;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.FenceProducersOptions;
import org.apache.kafka.clients.admin.ListConsumerGroupOffsetsOptions;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.AuthorizationException;
import org.jspecify.annotations.Nullable;

/**
 * Resolves the transactions that closed sessions left open. Only the topics of a transaction that may have committed
 * wait for this, because fencing does not finish while any of the transaction's partitions is down.
 */
final class TransactionRecovery {
    private static final long NONE = -1;

    private final ProducerSession session;
    private final TransactionJournal journal;
    private final Admin admin;
    private final TopicPartition anchor;
    private final int transactionTimeoutMillis;
    private final Map<TransactionJournal.TransactionalId, CompletableFuture<?>> inProgress = new HashMap<>();

    TransactionRecovery(
            ProducerSession session,
            TransactionJournal journal,
            Admin admin,
            TopicPartition anchor,
            int transactionTimeoutMillis) {
        this.session = session;
        this.journal = journal;
        this.admin = admin;
        this.anchor = anchor;
        this.transactionTimeoutMillis = transactionTimeoutMillis;
    }

    /** Completes once the journal knows which messages of the topic are committed. */
    CompletableFuture<?> resolved(String topic) {
        List<TransactionJournal.TransactionalId> abandoned = journal.abandoned();
        inProgress.keySet().retainAll(abandoned);
        CompletableFuture<?> all = CompletableFuture.completedFuture(true);
        for (TransactionJournal.TransactionalId transactionalId : abandoned) {
            CompletableFuture<?> resolving = inProgress.computeIfAbsent(transactionalId, this::resolve);
            if (journal.inDoubt(transactionalId).contains(topic)) {
                all = CompletableFuture.allOf(all, resolving);
            }
        }
        return all;
    }

    private CompletableFuture<?> resolve(TransactionJournal.TransactionalId transactionalId) {
        // The broker treats this call's timeout as a transaction timeout, and refuses one that is too long.
        return admin.fenceProducers(
                        List.of(transactionalId.name), new FenceProducersOptions().timeoutMs(transactionTimeoutMillis))
                .all()
                .toCompletionStage()
                .thenCompose(fenced -> admin.listConsumerGroupOffsets(
                                transactionalId.name, new ListConsumerGroupOffsetsOptions().requireStable(true))
                        .partitionsToOffsetAndMetadata()
                        .toCompletionStage())
                .thenApply(offsets -> numberIn(offsets.get(anchor)))
                .exceptionally(error -> ignoreIfUnauthorized(transactionalId, error))
                .thenAcceptAsync(number -> journal.resolve(transactionalId, number), session.executor())
                .toCompletableFuture();
    }

    /**
     * A renamed or cloned agent may not be authorized for the old id. That is harmless if no transaction is in doubt.
     */
    private long ignoreIfUnauthorized(TransactionJournal.TransactionalId transactionalId, Throwable error) {
        if (Throwables.causes(error).noneMatch(AuthorizationException.class::isInstance)) {
            throw KafkaErrors.translate(error, UpstreamException.Scope.LINK);
        }
        if (!journal.inDoubt(transactionalId).isEmpty()) {
            throw new UpstreamException(
                    UpstreamException.Scope.CLUSTER,
                    "no permission to learn how the last transaction ended: that needs the transactional id and the group "
                            + transactionalId.name);
        }
        return NONE;
    }

    private static long numberIn(@Nullable OffsetAndMetadata offset) {
        return offset == null ? NONE : offset.offset();
    }
}
