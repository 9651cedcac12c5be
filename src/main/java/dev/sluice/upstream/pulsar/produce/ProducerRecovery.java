package dev.sluice.upstream.pulsar.produce;

import dev.sluice.upstream.pulsar.client.ProducerHandle.Answer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** Draws the consequences from what a topic's closed producers have left unconfirmed, so that a resend can succeed. */
final class ProducerRecovery {
    /** A broker closes a connection on which one entry takes over 30 seconds, as a larger one does at 20 kbit/s. */
    private static final int MAX_SAFE_PROOF_BYTES = 64 << 10;

    private static final int MAX_LOST_PROOFS = 2;

    private final TopicIo io;
    private final BatchSizePolicy sizes;
    private final Map<Integer, Long> confirmedByPartition;
    private boolean needsNewNames;
    private int lostProofs;

    ProducerRecovery(TopicIo io, BatchSizePolicy sizes, Map<Integer, Long> confirmedByPartition) {
        this.io = io;
        this.sizes = sizes;
        this.confirmedByPartition = confirmedByPartition;
    }

    /** Completes once all consequences are synced to disk. */
    CompletableFuture<?> recover(ProducerGroup closed) {
        sizes.forgetAccepted();
        List<CompletableFuture<?>> saves = new ArrayList<>();
        boolean lostProof = false;
        for (PartitionProducer producer : closed.producers()) {
            ProducerBatch first = producer.firstUnconfirmed();
            needsNewNames |= producer.mayHaveGap();
            if (first != null && first.isProof) {
                lostProof |= first.answer == null && first.bytes() > MAX_SAFE_PROOF_BYTES;
            } else if (first != null && first.answer == Answer.TOO_LARGE) {
                saves.add(onTooLarge(producer.partition, first));
            }
        }
        // Duplicates are better than a proof that the link can never carry.
        lostProofs = lostProof ? lostProofs + 1 : 0;
        needsNewNames |= lostProofs >= MAX_LOST_PROOFS;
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
        return RouteHistory.load(io).withNewProducerNames().save(io).thenRun(() -> {
            needsNewNames = false;
            sizes.onRenamed();
        });
    }
}
