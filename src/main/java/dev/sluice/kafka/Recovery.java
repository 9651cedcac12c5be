package dev.sluice.kafka;

import dev.sluice.forward.Fault;
import dev.sluice.forward.Session;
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
 * Settles the transactions that dead connections have left. Only the topics of one that may have committed wait for
 * that, since fencing does not end for as long as one of a transaction's partitions is down.
 */
final class Recovery {
    private static final long NONE = -1;

    private final Session session;
    private final Ledger ledger;
    private final Admin admin;
    private final TopicPartition anchor;
    private final int transactionTimeoutMillis;
    private final Map<Ledger.Account, CompletableFuture<?>> underway = new HashMap<>();

    Recovery(Session session, Ledger ledger, Admin admin, TopicPartition anchor, int transactionTimeoutMillis) {
        this.session = session;
        this.ledger = ledger;
        this.admin = admin;
        this.anchor = anchor;
        this.transactionTimeoutMillis = transactionTimeoutMillis;
    }

    /** Completes once the ledger knows all that is committed of the topic. */
    CompletableFuture<?> settled(String topic) {
        List<Ledger.Account> abandoned = ledger.abandoned();
        underway.keySet().retainAll(abandoned);
        CompletableFuture<?> all = CompletableFuture.completedFuture(true);
        for (Ledger.Account account : abandoned) {
            CompletableFuture<?> settling = underway.computeIfAbsent(account, this::settle);
            if (ledger.inDoubt(account).contains(topic)) {
                all = CompletableFuture.allOf(all, settling);
            }
        }
        return all;
    }

    private CompletableFuture<?> settle(Ledger.Account account) {
        // The broker takes this call's timeout for a transaction's, and refuses one that is too long.
        return admin.fenceProducers(
                        List.of(account.id), new FenceProducersOptions().timeoutMs(transactionTimeoutMillis))
                .all()
                .toCompletionStage()
                .thenCompose(fenced -> admin.listConsumerGroupOffsets(
                                account.id, new ListConsumerGroupOffsetsOptions().requireStable(true))
                        .partitionsToOffsetAndMetadata()
                        .toCompletionStage())
                .thenApply(offsets -> numberIn(offsets.get(anchor)))
                .exceptionally(error -> giveUp(account, error))
                .thenAcceptAsync(number -> ledger.settle(account, number), session.executor())
                .toCompletableFuture();
    }

    /** A renamed or cloned agent may have no leave to touch the old id. With nothing in doubt, it need not. */
    private long giveUp(Ledger.Account account, Throwable error) {
        if (Fault.causes(error).noneMatch(AuthorizationException.class::isInstance)) {
            throw Faults.explain(error, Fault.Scope.LINK);
        }
        if (!ledger.inDoubt(account).isEmpty()) {
            throw new Fault(
                    Fault.Scope.CLUSTER,
                    "no permission to learn how the last transaction ended: that needs the transactional id and the group "
                            + account.id);
        }
        return NONE;
    }

    private static long numberIn(@Nullable OffsetAndMetadata offset) {
        return offset == null ? NONE : offset.offset();
    }
}
