package dev.sluice.upstream.pulsar.mirror;

import dev.sluice.upstream.pulsar.client.Position;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;

/**
 * Finds how far a partition has at least been compacted, which Pulsar does not tell a client.
 *
 * <p>Each read of the compacted view uses the latest compaction. If one runs during a load, it removes deletes whose
 * keys the load has read already. So a load may trust that view only as far as it was compacted before the load began,
 * and must read the log itself from there on.
 *
 * <p>An entry that the compacted view lacks, or has in another form, proves that compaction has passed it. The search
 * compares single entries of both, ever further from the log's end. So the part of the log that is read needlessly is
 * a small multiple of the part that has not been compacted, unless compaction removes little anyway.
 */
final class CompactionHorizon {
    /** A shorter log is read sooner than searched. */
    private static final int FIRST_DISTANCE = 16;

    private static final int GROWTH = 4;
    /** The nearest of the earlier ledgers that are tried is one part in this many of their range from the end. */
    private static final int FIRST_PART_OF_LEDGERS = 256;

    /** An entry's place, and a hash of its bytes. */
    record Sample(Position position, int hash) {}

    /** Reads one entry of the log and one of the compacted view. */
    interface Sampler {
        /** Returns the first entry at or after the position in each, or null where none has arrived in time. */
        Samples firstEntries(Position from) throws ExecutionException, InterruptedException;
    }

    record Samples(@Nullable Sample log, @Nullable Sample compacted) {}

    private CompactionHorizon() {}

    /** Returns an entry that compaction has passed, or null if none was found. */
    static @Nullable Position findLowerBound(long firstLedger, Position last, Sampler sampler)
            throws ExecutionException, InterruptedException {
        for (Position from : candidates(firstLedger, last)) {
            Samples first = sampler.firstEntries(from);
            if (first.log != null && first.compacted != null && !first.log.equals(first.compacted)) {
                return Collections.min(List.of(first.log.position, first.compacted.position));
            }
        }
        return null;
    }

    /** All topics share the ledgers' ids, so those of one topic are far apart, and grow about evenly with time. */
    private static Set<Position> candidates(long firstLedger, Position last) {
        Set<Position> candidates = new LinkedHashSet<>();
        for (long distance = FIRST_DISTANCE; distance < last.entry(); distance *= GROWTH) {
            candidates.add(new Position(last.ledger(), last.entry() - distance));
        }
        long range = last.ledger() - firstLedger;
        if (range > 0) {
            candidates.add(new Position(last.ledger(), 0));
            for (int part = FIRST_PART_OF_LEDGERS; part > 1; part /= GROWTH) {
                candidates.add(new Position(last.ledger() - range / part, 0));
            }
        }
        return candidates;
    }
}
