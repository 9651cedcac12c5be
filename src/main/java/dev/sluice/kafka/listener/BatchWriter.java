package dev.sluice.kafka.listener;

import dev.sluice.intake.Consignment;
import dev.sluice.intake.Intake;
import dev.sluice.intake.Receipt;
import dev.sluice.store.Commit;
import dev.sluice.store.Refusal;
import dev.sluice.store.Store;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Stores the batches of a request, each once: in the log, or on its transaction's stage. */
record BatchWriter(Store store, Intake intake, Producers producers, Coordinator coordinator) {
    record Outcome(long offset, @Nullable Rejection rejection) {
        static Outcome of(Throwable failure) {
            return new Outcome(ProducedBatch.NO_OFFSET, Rejection.of(failure));
        }
    }

    /** The outcomes come after the sync, on the writer's thread. */
    CompletableFuture<List<Outcome>> write(List<ProducedBatch> batches) {
        return store.accept(commit -> {
            List<Outcome> outcomes = new ArrayList<>(batches.size());
            for (ProducedBatch batch : batches) {
                try {
                    outcomes.add(new Outcome(write(commit, batch), null));
                } catch (Refusal refusal) {
                    outcomes.add(Outcome.of(refusal));
                }
            }
            return outcomes;
        });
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
