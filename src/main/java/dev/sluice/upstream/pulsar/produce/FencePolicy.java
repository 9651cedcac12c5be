package dev.sluice.upstream.pulsar.produce;

import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * Decides whether a topic's batches need {@link Fence}s, and whether a last sequence id can be trusted.
 *
 * <p>A broker that does not de-duplicate would store every fence, and needs none. No command tells which kind a broker
 * is. So before batches are pipelined, producers that have stored a batch are closed and opened again: only a
 * de-duplicating broker then reports a last sequence id.
 *
 * <p>De-duplication may be turned on at any time. So before batches go without fences, that fact is synced to disk, and
 * no last sequence id is trusted until the producers have new names.
 */
final class FencePolicy {
    private enum Deduplication {
        UNKNOWN,
        ON,
        OFF
    }

    private static final String STATE_NAME = "unfenced";

    /** A broker forgets a closed producer after a number of minutes. */
    private static final long MAX_REOPEN_MILLIS = 60_000;

    /** Producers that were closed in order to detect de-duplication, after they had stored a batch. */
    private record Closed(String name, List<Integer> partitions, long at) {}

    private final TopicIo io;
    private Deduplication deduplication = Deduplication.UNKNOWN;
    private Closed closed = new Closed("", List.of(), 0);
    private boolean isUnfencedSaved;
    private boolean needsReopen;
    private boolean needsSave;

    FencePolicy(TopicIo io) {
        this.io = io;
        byte[] state = io.state(STATE_NAME);
        this.isUnfencedSaved = state != null && state[0] != 0;
    }

    /** Learns from a new producer's last sequence id, and returns whether there can be no gap below that id. */
    boolean onOpened(String name, int partition, long lastSequenceId) {
        if (lastSequenceId >= 0) {
            deduplication = Deduplication.ON;
            return !isUnfencedSaved && !Fence.isFenced(lastSequenceId);
        }
        if (deduplication == Deduplication.UNKNOWN
                && closed.name.equals(name)
                && closed.partitions.contains(partition)
                && io.now() - closed.at < MAX_REOPEN_MILLIS) {
            deduplication = Deduplication.OFF;
        }
        return true;
    }

    boolean needsFences() {
        return deduplication == Deduplication.ON;
    }

    /**
     * Returns whether a batch may follow an unanswered one. If not, it may after an answer, a reopening or a save.
     *
     * @param hasStored whether the producer has stored a batch, without which a reopening would show nothing
     */
    boolean mayPipeline(boolean hasStored) {
        needsReopen |= deduplication == Deduplication.UNKNOWN && hasStored;
        needsSave = deduplication == Deduplication.OFF && !isUnfencedSaved;
        return deduplication != Deduplication.UNKNOWN && !needsSave;
    }

    boolean needsReopen() {
        return needsReopen;
    }

    /** @param partitions those on which the closed producers have stored a batch */
    void onClosedToReopen(String name, List<Integer> partitions) {
        needsReopen = false;
        closed = new Closed(name, partitions, io.now());
    }

    boolean needsSave() {
        return needsSave;
    }

    CompletableFuture<?> save() {
        needsSave = false;
        return saveUnfenced(true);
    }

    /** Records that the producers have new names, which cannot have a gap. The broker's setting may have changed. */
    CompletableFuture<?> onRenamed() {
        deduplication = Deduplication.UNKNOWN;
        return saveUnfenced(false);
    }

    private CompletableFuture<?> saveUnfenced(boolean isUnfenced) {
        return io.saveState(STATE_NAME, new byte[] {(byte) (isUnfenced ? 1 : 0)})
                .thenRun(() -> isUnfencedSaved = isUnfenced);
    }
}
