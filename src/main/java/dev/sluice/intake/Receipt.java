package dev.sluice.intake;

import dev.sluice.message.ByteReader;
import dev.sluice.message.ByteWriter;
import dev.sluice.store.DelayId;
import java.util.BitSet;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * What became of a request. Its undelayed messages have consecutive positions from {@code firstPosition}.
 *
 * @param duplicate whether it had been stored before, in which case the rest tells of that time
 * @param delayed the indexes of the messages that went to the schedule
 */
public record Receipt(int count, boolean duplicate, long firstPosition, long time, BitSet delayed, List<Run> runs) {
    /** Delayed messages with consecutive ids. */
    public record Run(DelayId first, int count) {}

    public int appended() {
        return count - delayed.cardinality();
    }

    /** The ids of the delayed messages, in the request's order. */
    public Stream<DelayId> delayIds() {
        return runs.stream().flatMap(run -> LongStream.range(0, run.count).mapToObj(run.first::plus));
    }

    void write(ByteWriter out) {
        out.varint(count).varint(firstPosition).varint(time).sized(delayed.toByteArray());
        out.list(runs, run -> run.first.write(out.varint(run.count)));
    }

    static Receipt readAsDuplicate(ByteReader in) {
        return new Receipt(in.count(), true, in.varint(), in.varint(), BitSet.valueOf(in.sized()), in.list(() -> {
            int count = in.count();
            return new Run(DelayId.read(in), count);
        }));
    }
}
