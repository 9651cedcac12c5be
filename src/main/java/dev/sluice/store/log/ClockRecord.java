package dev.sluice.store.log;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.KeyValueView;
import dev.sluice.store.rocks.Keys;
import dev.sluice.store.rocks.WriteBatch;

/**
 * The record that every commit writes, so that the store's clock continues after a restart.
 *
 * @param nextDelayNumber the number that the next delayed message gets
 */
record ClockRecord(long wall, long elapsed, long downtime, long nextDelayNumber) {
    static ClockRecord read(KeyValueView view) {
        byte[] value = view.get(ColumnFamily.DEFAULT, Keys.CLOCK);
        if (value == null) {
            return new ClockRecord(0, 0, 0, 0);
        }
        ByteReader in = new ByteReader(value);
        return new ClockRecord(in.varint(), in.varint(), in.varint(), in.varint());
    }

    void writeTo(WriteBatch writes) {
        ByteWriter out =
                new ByteWriter().varint(wall).varint(elapsed).varint(downtime).varint(nextDelayNumber);
        writes.put(ColumnFamily.DEFAULT, Keys.CLOCK, out.toArray());
    }

    ClockRecord atLeast(long minElapsed, long minDelayNumber) {
        return new ClockRecord(
                wall, Math.max(minElapsed, elapsed), downtime, Math.max(minDelayNumber, nextDelayNumber));
    }
}
