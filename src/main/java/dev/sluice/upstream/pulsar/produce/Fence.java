package dev.sluice.upstream.pulsar.produce;

import dev.sluice.upstream.pulsar.client.Entry;
import org.apache.pulsar.common.api.proto.MarkerType;
import org.apache.pulsar.common.api.proto.MessageMetadata;

/**
 * An empty entry between two batches, which makes a de-duplicating broker drop the second if it has refused the first.
 *
 * <p>A fence begins at the last sequence id of the batch before it. If the broker has taken that batch, it drops the
 * fence as a duplicate. Otherwise it stores the fence, whose highest sequence id is above every position. The broker
 * then drops all later batches of this producer name, and reports that id to the next connection. So the refusal is
 * found even if the broker's answer is lost.
 */
final class Fence {
    private static final long FIRST_FENCED_ID = 1L << 62;

    private Fence() {}

    /** @param publishTime matters if the fence is stored, because an old one would expire the messages before it */
    static Entry after(long sequenceId, long publishTime) {
        MessageMetadata metadata = new MessageMetadata()
                .setProducerName("sluice-fence")
                .setPublishTime(publishTime)
                .setSequenceId(sequenceId)
                .setHighestSequenceId(FIRST_FENCED_ID + sequenceId)
                // A broker hands no marker to consumers.
                .setMarkerType(MarkerType.UNKNOWN_MARKER_VALUE);
        // A topic that requires encryption refuses an entry that lists no key.
        metadata.addEncryptionKey().setKey("").setValue(new byte[0]);
        return new Entry(metadata, new byte[0]);
    }

    /** Returns whether a producer's last sequence id is that of a fence. */
    static boolean isFenced(long lastSequenceId) {
        return lastSequenceId >= FIRST_FENCED_ID;
    }
}
