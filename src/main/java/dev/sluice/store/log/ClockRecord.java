package dev.sluice.store.log;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import org.jspecify.annotations.Nullable;

/**
 * The record that every commit writes.
 *
 * @param nextDelayNumber the next of the numbers that tell delayed messages apart
 */
public record ClockRecord(StoreClock.Reading time, long nextDelayNumber) {
    byte[] encode() {
        ByteWriter out = new ByteWriter();
        time.write(out);
        return out.varint(nextDelayNumber).toArray();
    }

    ClockRecord atLeast(long elapsed, long number) {
        return new ClockRecord(
                new StoreClock.Reading(time.wall(), Math.max(elapsed, time.elapsed()), time.downtime()),
                Math.max(number, nextDelayNumber));
    }

    public static ClockRecord decode(byte @Nullable [] value) {
        if (value == null) {
            return new ClockRecord(new StoreClock.Reading(0, 0, 0), 0);
        }
        ByteReader in = new ByteReader(value);
        return new ClockRecord(StoreClock.Reading.read(in), in.varint());
    }
}
