package dev.sluice.upstream.pulsar.produce;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import java.util.concurrent.CompletableFuture;

/**
 * Keeps a topic's size limit from leaving a gap. A broker does not tell that limit, and after it has refused a batch it
 * stores the next one, which raises the last sequence id over the refused messages.
 *
 * <ul>
 *   <li>A batch may always follow batches that are no larger, because it is refused if they are.
 *   <li>A smaller batch may follow only a size that the broker has accepted. So a constant limit leaves no gap.
 *   <li>The limit may be lowered, and the refusal may be lost in a crash or with the link. So the largest size that a
 *       smaller batch follows is synced to disk first. After a restart, a proof is padded to that size, and is refused
 *       if any earlier batch may have been.
 * </ul>
 */
final class BatchSizePolicy {
    private static final String STATE_NAME = "pipelined-bytes";

    /** A proof of this size is cheap on any link, so a smaller saved size is not worth the sync. */
    private static final int CHEAP_PROOF_BYTES = 16 << 10;

    /** Waiting for the broker to accept a new size idles the link for one round trip in at most this many. */
    private static final int ROUND_TRIPS_PER_WAIT = 50;

    private int maxRawBytes;

    // Sizes as the broker counts them.
    private int acceptedBytes;
    private int largestBuiltBytes;
    private int savedBytes;
    private int bytesToSave;

    private long largestBuiltAt;
    private long minLatencyMillis = Long.MAX_VALUE;

    BatchSizePolicy(TopicIo io, int maxRawBytes) {
        byte[] state = io.state(STATE_NAME);
        this.savedBytes = this.bytesToSave = state == null ? 0 : new ByteReader(state).count();
        this.maxRawBytes = maxRawBytes;
    }

    /** Returns the uncompressed size at which a batch takes no more messages. */
    int maxRawBytes() {
        return maxRawBytes;
    }

    /**
     * Returns whether to send a batch in two halves. A batch that is slightly larger than all before it would make the
     * next one wait for a round trip, and would gain little.
     */
    boolean shouldSplit(int bytes, long now) {
        if (bytes <= largestBuiltBytes) {
            return false;
        }
        if (bytes <= largestBuiltBytes + largestBuiltBytes / 8
                && minLatencyMillis != Long.MAX_VALUE
                && now - largestBuiltAt < ROUND_TRIPS_PER_WAIT * minLatencyMillis) {
            return true;
        }
        largestBuiltBytes = bytes;
        largestBuiltAt = now;
        return false;
    }

    /** Returns whether a batch may be sent now. If not, it may be after an answer, or after {@link #save}. */
    boolean maySend(int bytes, int largestInFlight) {
        if (bytes >= largestInFlight) {
            return true;
        }
        if (largestInFlight > acceptedBytes) {
            return false;
        }
        if (largestInFlight > bytesToSave) {
            bytesToSave =
                    Math.max(savedBytes, Math.min(acceptedBytes, Math.max(CHEAP_PROOF_BYTES, 2 * largestInFlight)));
        }
        return largestInFlight <= Math.min(savedBytes, bytesToSave);
    }

    /** Returns the size to which a producer's first proof must be padded. */
    int proofBytes() {
        return isLimitVerified() ? 0 : savedBytes;
    }

    private boolean isLimitVerified() {
        return acceptedBytes >= savedBytes;
    }

    void onAccepted(int bytes, long latencyMillis) {
        acceptedBytes = Math.max(acceptedBytes, bytes);
        minLatencyMillis = Math.min(minLatencyMillis, latencyMillis);
    }

    /** Records that the broker has refused a batch of several messages. */
    void onTooLarge(int rawBytes) {
        maxRawBytes = Math.min(maxRawBytes, rawBytes / 2);
    }

    /** Stops relying on earlier answers, because the limit may have changed since. */
    void forgetAccepted() {
        acceptedBytes = largestBuiltBytes = 0;
    }

    /** Lowers the saved size if batches have become much smaller, as they do on a slower link. */
    void shrinkTo(int largestInFlight) {
        int needed = Math.max(CHEAP_PROOF_BYTES, largestInFlight);
        if (isLimitVerified() && needed < savedBytes / 2) {
            bytesToSave = needed;
        }
    }

    /** Records that the producers have new names, which cannot have a gap. */
    void onRenamed() {
        bytesToSave = 0;
    }

    boolean needsSave() {
        return bytesToSave != savedBytes;
    }

    CompletableFuture<?> save(TopicIo io) {
        int bytes = bytesToSave;
        return io.saveState(STATE_NAME, new ByteWriter().varint(bytes).toArray())
                .thenRun(() -> savedBytes = bytes);
    }
}
