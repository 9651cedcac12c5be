package dev.sluice.upstream.pulsar.produce;

import dev.sluice.upstream.pulsar.client.Entry;
import dev.sluice.upstream.pulsar.client.ProducerHandle;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One entry on its way to a partition, and the broker's answer to it. */
final class ProducerBatch {
    final long firstPosition;
    final long lastPosition;
    final int rawBytes;

    /** Whether this is a message that the last sequence id covers, which the broker must drop as a duplicate. */
    final boolean isProof;

    /** Null while there is no answer, and also if the batch has failed without one. */
    ProducerHandle.@Nullable Answer answer;

    /** Set once the broker has stored this batch and all before it. */
    boolean confirmed;

    private final int bytes;
    private @Nullable Entry entry;

    ProducerBatch(Entry entry, boolean isProof) {
        this.firstPosition = entry.metadata().getSequenceId();
        this.lastPosition = entry.lastSequenceId();
        this.rawBytes = entry.metadata().getUncompressedSize();
        this.isProof = isProof;
        this.entry = entry;
        this.bytes = entry.bytes();
    }

    /** Returns the size that the broker compares with its limits. */
    int bytes() {
        return bytes;
    }

    /** A batch is sent only once, so it does not keep its bytes. */
    Entry takeEntry() {
        Entry unsent = Objects.requireNonNull(entry);
        entry = null;
        return unsent;
    }

    boolean hasExpectedAnswer() {
        return answer == (isProof ? ProducerHandle.Answer.DUPLICATE : ProducerHandle.Answer.STORED);
    }
}
