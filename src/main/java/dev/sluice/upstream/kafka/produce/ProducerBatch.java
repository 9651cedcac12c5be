package dev.sluice.upstream.kafka.produce;

import dev.sluice.store.log.range.PositionRange;
import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.List;
import java.util.function.ObjLongConsumer;
import org.apache.kafka.common.record.CompressionType;
import org.apache.kafka.common.record.DefaultRecordBatch;
import org.apache.kafka.common.record.MemoryRecords;
import org.apache.kafka.common.record.RecordBatch;
import org.apache.kafka.common.record.TimestampType;

/** One finished record batch for one partition. Once it has a sequence number, its bytes never change. */
final class ProducerBatch {
    /** The serial of a batch that is left from before a failure, and so belongs to no pending batch. */
    static final long CARRIED_OVER = -1;

    /** Consecutive records that come from one lane, with their positions in its log. */
    @SuppressWarnings("ArrayRecordComponent") // The array's identity is what LaneProgress goes by.
    record Part(LaneProgress lane, long[] positions, int retimed) {
        PositionRange range() {
            return new PositionRange(positions[0], positions[positions.length - 1] + 1);
        }
    }

    /**
     * The timestamps of the records.
     *
     * @param retimed the indexes of the records that have the current time instead of their event time
     * @param hinted whether that current time came from an unverified estimate of the broker's clock
     */
    record Timestamps(long base, long max, BitSet retimed, boolean hinted) {}

    final List<Part> parts;
    final Timestamps timestamps;
    final CompressionType compression;
    final int count;

    /** The store's elapsed time. */
    final long encodedAt;

    private final byte[] bytes;

    /** The serial of the earliest {@link PendingBatch} that has records here. */
    long serial;

    long transaction;
    boolean sequenced;
    boolean inFlight;

    /** Whether the batch was the oldest unacknowledged one of its partition when it was last sent. */
    boolean sentAsOldest;

    /** Whether an attempt has ended in a way that may have stored the batch. */
    boolean inDoubt;

    boolean stored;
    boolean discarded;

    /** @param bytes the compressed records, preceded by room for the header */
    ProducerBatch(
            byte[] bytes,
            CompressionType compression,
            List<Part> parts,
            Timestamps timestamps,
            long serial,
            long encodedAt) {
        this.bytes = bytes;
        this.compression = compression;
        this.parts = parts;
        this.timestamps = timestamps;
        this.serial = serial;
        this.encodedAt = encodedAt;
        this.count = parts.stream().mapToInt(part -> part.positions.length).sum();
    }

    int size() {
        return bytes.length;
    }

    void writeHeader(long producerId, short epoch, int sequence, boolean transactional) {
        DefaultRecordBatch.writeHeader(
                ByteBuffer.wrap(bytes),
                /* baseOffset= */ 0,
                /* lastOffsetDelta= */ count - 1,
                bytes.length,
                RecordBatch.MAGIC_VALUE_V2,
                compression,
                TimestampType.CREATE_TIME,
                timestamps.base,
                timestamps.max,
                producerId,
                epoch,
                sequence,
                transactional,
                /* isControlBatch= */ false,
                /* isDeleteHorizonSet= */ false,
                RecordBatch.NO_PARTITION_LEADER_EPOCH,
                count);
        sequenced = true;
    }

    MemoryRecords records() {
        return MemoryRecords.readableRecords(ByteBuffer.wrap(bytes));
    }

    /** Passes the lane and the position of the record with this index to the action. */
    void locate(int index, ObjLongConsumer<LaneProgress> action) {
        int first = 0;
        for (Part part : parts) {
            if (index < first + part.positions.length) {
                action.accept(part.lane, part.positions[index - first]);
                return;
            }
            first += part.positions.length;
        }
    }
}
