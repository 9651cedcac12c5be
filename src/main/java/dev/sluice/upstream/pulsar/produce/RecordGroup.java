package dev.sluice.upstream.pulsar.produce;

import dev.sluice.message.internal.MessageView;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Consecutive messages of one partition that may share a batch, and the offsets of their records in a buffer.
 *
 * <p>A Pulsar batch takes its ordering key and its replication list from its first message. Compaction cannot look into
 * an encrypted batch, and treats all of it as one message with the first key.
 */
final class RecordGroup {
    private static final int INITIAL_CAPACITY = 4;

    /** The messages' tags, which decide the batch's replication list. */
    final List<String> clusters;

    private final byte @Nullable [] encodedClusters;
    private final byte @Nullable [] orderingKey;
    private final byte @Nullable [] key;
    private final boolean keyIsBase64;
    private final boolean encrypted;
    private long[] positions = new long[INITIAL_CAPACITY];
    private int[] offsets = new int[INITIAL_CAPACITY];
    private int[] lengths = new int[INITIAL_CAPACITY];
    private int count;

    /** Creates an empty group for messages like the given one. */
    RecordGroup(MessageView first, PartitionKey firstKey, boolean encrypted) {
        this.clusters = first.clusters();
        this.encodedClusters = first.copy(first.encodedClusters());
        this.orderingKey = first.copy(first.orderingKey());
        this.key = encrypted ? first.copy(first.key()) : null;
        this.keyIsBase64 = firstKey.isBase64();
        this.encrypted = encrypted;
    }

    boolean accepts(MessageView message, PartitionKey messageKey) {
        return matches(message, message.orderingKey(), orderingKey)
                && matches(message, message.encodedClusters(), encodedClusters)
                && (!encrypted || (matches(message, message.key(), key) && messageKey.isBase64() == keyIsBase64));
    }

    private static boolean matches(MessageView message, MessageView.Span field, byte @Nullable [] bytes) {
        return bytes == null ? !field.isPresent() : message.equals(field, bytes);
    }

    void add(long position, int offset, int length) {
        if (count == positions.length) {
            positions = Arrays.copyOf(positions, 4 * count);
            offsets = Arrays.copyOf(offsets, 4 * count);
            lengths = Arrays.copyOf(lengths, 4 * count);
        }
        positions[count] = position;
        offsets[count] = offset;
        lengths[count++] = length;
    }

    int count() {
        return count;
    }

    long position(int index) {
        return positions[index];
    }

    int offset(int index) {
        return offsets[index];
    }

    int length(int index) {
        return lengths[index];
    }

    /** Returns the number of messages whose position is at most the given one. */
    int countUpTo(long position) {
        int found = Arrays.binarySearch(positions, 0, count, position);
        return found >= 0 ? found + 1 : -found - 1;
    }
}
