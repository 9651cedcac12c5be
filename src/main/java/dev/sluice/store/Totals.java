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

    static Totals decode(byte @Nullable [] value) {
        if (value == null) {
            return new Totals(new Clocks.Now(0, 0, 0), 0);
        }
        ByteReader in = new ByteReader(value);
        return new Totals(Clocks.Now.read(in), in.varint());
    }
}
