package dev.sluice.kafka.listener;

import dev.sluice.intake.Consignment;
import dev.sluice.intake.Intake;
import dev.sluice.intake.Receipt;
import dev.sluice.store.Commit;
import dev.sluice.store.Store;
import java.util.concurrent.CompletableFuture;

/** Stores each batch once: in the log, or on its transaction's stage. */
record BatchWriter(Store store, Intake intake, Producers producers, Coordinator coordinator) {
    /** Gives the batch's offset after the sync, on the writer's thread. */
    CompletableFuture<Long> write(ProducedBatch batch) {
        return store.accept(commit -> write(commit, batch));
    }

    private long write(Commit commit, ProducedBatch batch) {
        if (batch.transaction() != null) {
            Transaction transaction = coordinator.transaction(commit, batch.transaction());
            transaction.checkOpen(batch.producer());
            return producers.storeOnce(commit, batch, () -> {
                transaction.stage(batch.messages());
                return ProducedBatch.NO_OFFSET;
            });
        }
        return batch.producer().isKnown()
                ? producers.storeOnce(commit, batch, () -> append(commit, batch.messages()))
                : append(commit, batch.messages());
    }

    private long append(Commit commit, Consignment messages) {
        messages.admit(commit, 0);
        Receipt receipt = intake.append(commit, messages);
        return receipt.delayed().isEmpty() ? receipt.firstPosition() : ProducedBatch.NO_OFFSET;
    }
}
