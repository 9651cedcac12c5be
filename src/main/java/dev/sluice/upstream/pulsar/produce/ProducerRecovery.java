package dev.sluice.upstream.pulsar.produce;

import dev.sluice.upstream.pulsar.client.ProducerHandle.Answer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** Draws the consequences from what a topic's closed producers have left unconfirmed, so that a resend can succeed. */
final class ProducerRecovery {
    private final TopicIo io;
    private final BatchSizePolicy sizes;
    private final FencePolicy fences;
    private final Map<Integer, Long> confirmedByPartition;
    private boolean needsNewNames;

    ProducerRecovery(TopicIo io, BatchSizePolicy sizes, FencePolicy fences, Map<Integer, Long> confirmedByPartition) {
        this.io = io;
        this.sizes = sizes;
        this.fences = fences;
        this.confirmedByPartition = confirmedByPartition;
    }

    /** Completes once all consequences are synced to disk. */
    CompletableFuture<?> recover(ProducerGroup closed) {
        List<CompletableFuture<?>> saves = new ArrayList<>();
        for (PartitionProducer producer : closed.producers()) {
            ProducerBatch first = producer.firstUnconfirmed();
            needsNewNames |= producer.mayHaveGap();
            if (first != null && !first.isProof && first.answer == Answer.TOO_LARGE) {
                saves.add(onTooLarge(producer.partition, first));
            }
        }
        if (needsNewNames) {
            saves.add(renameProducers());
        }
        return CompletableFuture.allOf(saves.toArray(CompletableFuture<?>[]::new));
    }

    private CompletableFuture<?> onTooLarge(int partition, ProducerBatch batch) {
        if (batch.firstPosition != batch.lastPosition) {
            sizes.onTooLarge(batch.rawBytes);
            return CompletableFuture.completedFuture(null);
        }
        // Nothing may follow before the sync. After a crash, the last sequence id would cover the message as if stored.
        return io.markDeadLetter(batch.firstPosition, "too large: the broker refuses its " + batch.bytes() + " bytes")
                .thenRun(() -> confirmedByPartition.merge(partition, batch.firstPosition, Math::max));
    }

    /** Returns whether new names are needed and have not been saved. No producer may be opened until they are. */
    boolean needsNewNames() {
        return needsNewNames;
    }

    CompletableFuture<?> renameProducers() {
        return RouteHistory.load(io)
                .withNewProducerNames()
                .save(io)
                .thenCompose(saved -> fences.onRenamed())
                .thenRun(() -> needsNewNames = false);
    }
}
