package dev.sluice.intake;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.store.log.DelayId;
import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * The result of a stored request. Its undelayed messages have consecutive positions from {@code firstPosition}.
 *
 * @param duplicate whether the request had been stored before. The other fields then describe that first time.
 * @param delayed the indexes of the messages that went to the schedule
 * @param rangeIndexes for each delayed message, a varint with the index of the range that has its id. It is empty if
 *     the messages take the ranges' ids in order.
 */
public record AppendResult(
        int count,
        boolean duplicate,
        long firstPosition,
        long time,
        BitSet delayed,
        List<DelayIdRange> delayRanges,
        ByteBuffer rangeIndexes) {
    static final ByteBuffer IN_ORDER = ByteBuffer.allocate(0);
    /** Delayed messages with consecutive ids. */
    public record DelayIdRange(DelayId first, int count) {}

    public int appended() {
        return count - delayed.cardinality();
    }

    /** Returns the ids of the delayed messages, in the order of the request. */
    public Stream<DelayId> delayIds() {
        if (!rangeIndexes.hasRemaining()) {
            return delayRanges.stream()
                    .flatMap(range -> LongStream.range(0, range.count).mapToObj(range.first::plus));
        }
        ByteReader indexes = new ByteReader(rangeIndexes.array(), rangeIndexes.position(), rangeIndexes.remaining());
        int[] taken = new int[delayRanges.size()];
        return IntStream.range(0, delayed.cardinality()).mapToObj(message -> {
            int range = indexes.count();
            return delayRanges.get(range).first.plus(taken[range]++);
        });
    }

    void write(ByteWriter out) {
        out.varint(count).varint(firstPosition).varint(time).sized(delayed.toByteArray());
        out.list(delayRanges, range -> range.first.write(out.varint(range.count)));
        out.sized(rangeIndexes);
    }

    static AppendResult readAsDuplicate(ByteReader in) {
        return new AppendResult(
                in.count(),
                true,
                in.varint(),
                in.varint(),
                BitSet.valueOf(in.sized()),
                in.list(() -> {
                    int count = in.count();
                    return new DelayIdRange(DelayId.read(in), count);
                }),
                in.hasMore() ? in.view() : IN_ORDER);
    }
}
