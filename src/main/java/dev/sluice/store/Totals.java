package dev.sluice.store;

import dev.sluice.message.ByteReader;
import dev.sluice.message.ByteWriter;
import org.jspecify.annotations.Nullable;

/**
 * The record that every commit writes.
 *
 * @param nextNumber the next of the numbers that tell delayed messages apart
 */
record Totals(Clocks.Now time, long nextNumber) {
    byte[] encode() {
        ByteWriter out = new ByteWriter();
        time.write(out);
        return out.varint(nextNumber).toArray();
    }

    Totals atLeast(long elapsed, long number) {
        return new Totals(
                new Clocks.Now(time.wall(), Math.max(elapsed, time.elapsed()), time.off()),
                Math.max(number, nextNumber));
    }

    static Totals decode(byte @Nullable [] value) {
        if (value == null) {
            return new Totals(new Clocks.Now(0, 0, 0), 0);
        }
        ByteReader in = new ByteReader(value);
        return new Totals(Clocks.Now.read(in), in.varint());
    }
}
