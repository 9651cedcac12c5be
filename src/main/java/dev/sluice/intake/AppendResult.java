package dev.sluice.intake;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.store.log.DelayId;
import java.util.BitSet;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * The result of a stored request. Its undelayed messages have consecutive positions from {@code firstPosition}.
 *
 * @param duplicate whether the request had been stored before. The other fields then describe that first time.
 * @param delayed the indexes of the messages that went to the schedule
 */
public record AppendResult(
        int count, boolean duplicate, long firstPosition, long time, BitSet delayed, List<DelayIdRange> delayRanges) {
    /** Delayed messages with consecutive ids. */
    public record DelayIdRange(DelayId first, int count) {}

    public int appended() {
        return count - delayed.cardinality();
    }

    /** Returns the ids of the delayed messages, in the order of the request. */
    public Stream<DelayId> delayIds() {
        return delayRanges.stream()
                .flatMap(range -> LongStream.range(0, range.count).mapToObj(range.first::plus));
    }

    void write(ByteWriter out) {
        out.varint(count).varint(firstPosition).varint(time).sized(delayed.toByteArray());
        out.list(delayRanges, range -> range.first.write(out.varint(range.count)));
    }

    static AppendResult readAsDuplicate(ByteReader in) {
        return new AppendResult(in.count(), true, in.varint(), in.varint(), BitSet.valueOf(in.sized()), in.list(() -> {
            int count = in.count();
            return new DelayIdRange(DelayId.read(in), count);
        }));
    }
}
