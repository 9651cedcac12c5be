package dev.sluice.kafka.listener;

import dev.sluice.message.ByteReader;
import dev.sluice.message.ByteWriter;
import org.apache.kafka.common.record.RecordBatch;

/** A producer, in one of its incarnations. */
record Identity(long id, short epoch) {
    static final Identity NONE = new Identity(RecordBatch.NO_PRODUCER_ID, RecordBatch.NO_PRODUCER_EPOCH);

    boolean isKnown() {
        return id >= 0;
    }

    void write(ByteWriter out) {
        out.fixed(id, Long.BYTES).fixed(epoch, Short.BYTES);
    }

    static Identity read(ByteReader in) {
        return new Identity(in.fixed(Long.BYTES), (short) in.fixed(Short.BYTES));
    }
}
