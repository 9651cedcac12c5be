package dev.sluice.upstream.kafka.produce;

import dev.sluice.upstream.OutboundBatch;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collection;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import org.eclipse.microprofile.reactive.messaging.Message;

/**
 * The unacknowledged messages of one lane that must not be encoded again: those in a record batch that is stored or
 * still being sent, and the dead letters. A lane rewinds as a whole, while its partitions may have got further.
 */
final class LaneProgress {
    final String localTopic;

    /** Each array has ascending positions. */
    private final Set<long[]> encoded = Collections.newSetFromMap(new IdentityHashMap<>(2));

    private final NavigableSet<Long> deadLetters = new TreeSet<>();
    /**
     * The messages that must begin a record batch, in order to isolate one that the broker refuses without naming it.
     */
    final NavigableSet<Long> batchStarts = new TreeSet<>();

    private long highestPosition = -1;
    private int retimed;

    /** The broker has refused a timestamp, so all messages before this position get the current time. */
    long retimeBefore;

    LaneProgress(String localTopic) {
        this.localTopic = localTopic;
    }

    void addEncoded(long[] positions) {
        encoded.add(positions);
        highestPosition = Math.max(highestPosition, positions[positions.length - 1]);
    }

    void removeEncoded(long[] positions) {
        encoded.remove(positions);
    }

    void addDeadLetters(Collection<Long> positions) {
        deadLetters.addAll(positions);
        highestPosition = Math.max(highestPosition, deadLetters.last());
    }

    /**
     * Returns the messages from {@code first} to before {@code end} that must be skipped, as offsets from the first.
     */
    BitSet toSkip(long first, long end) {
        BitSet skip = new BitSet();
        if (first > highestPosition) {
            return skip;
        }
        for (long[] positions : encoded) {
            int found = Arrays.binarySearch(positions, first);
            for (int i = found >= 0 ? found : -found - 1; i < positions.length && positions[i] < end; i++) {
                skip.set((int) (positions[i] - first));
            }
        }
        deadLetters.subSet(first, end).forEach(position -> skip.set((int) (position - first)));
        return skip;
    }

    void addRetimed(int messages) {
        retimed += messages;
    }

    /** Acks a batch. Its messages will not be offered again, so they need not be remembered. */
    void ack(Message<OutboundBatch> outbound) {
        long end = outbound.getPayload().end();
        encoded.removeIf(positions -> positions[positions.length - 1] < end);
        deadLetters.headSet(end).clear();
        batchStarts.headSet(end).clear();
        outbound.getPayload().addRetimed(retimed);
        retimed = 0;
        outbound.ack();
    }

    void forgetStored() {
        encoded.clear();
        retimed = 0;
    }
}
