package dev.sluice.server.kafka.state;

import dev.sluice.intake.AppendRequest;
import dev.sluice.intake.AppendResult;
import dev.sluice.intake.Intake;
import dev.sluice.store.Store;
import dev.sluice.store.log.Commit;
import java.util.concurrent.CompletableFuture;

/** Stores each batch exactly once: in the topic's log, or in its transaction's buffer. */
public final class BatchAppender {
    private final Store store;
    private final Intake intake;
    private final ProducerStateManager producerStates;
    private final TransactionCoordinator coordinator;

    public BatchAppender(
            Store store, Intake intake, ProducerStateManager producerStates, TransactionCoordinator coordinator) {
        this.store = store;
        this.intake = intake;
        this.producerStates = producerStates;
        this.coordinator = coordinator;
    }
    /** The future completes with the batch's offset after the sync, on the writer thread. */
    public CompletableFuture<Long> write(ProducedBatch batch) {
        String transactionalId = batch.transactionalId();
        String orderingKey = transactionalId == null
                ? batch.messages().topic()
                : TransactionCoordinator.orderingKey(transactionalId);
        return store.accept(orderingKey, commit -> write(commit, batch));
    }

    private long write(Commit commit, ProducedBatch batch) {
        if (batch.transactionalId() != null) {
            Transaction transaction = coordinator.transaction(commit, batch.transactionalId());
            transaction.checkOngoing(batch.producer());
            return producerStates.appendOnce(commit, batch, () -> {
                transaction.buffer(batch.messages(), intake);
                return ProducedBatch.NO_OFFSET;
            });
        }
        return batch.producer().isValid()
                ? producerStates.appendOnce(commit, batch, () -> append(commit, batch.messages()))
                : append(commit, batch.messages());
    }

    private long append(Commit commit, AppendRequest messages) {
        intake.admit(commit, messages, 0);
        AppendResult result = intake.append(commit, messages);
        return result.delayed().isEmpty() ? result.firstPosition() : ProducedBatch.NO_OFFSET;
    }
}
