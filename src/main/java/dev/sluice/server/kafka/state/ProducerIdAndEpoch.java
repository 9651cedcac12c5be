package dev.sluice.server.kafka.state;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import org.apache.kafka.common.record.RecordBatch;

/** A producer's id and epoch. */
public record ProducerIdAndEpoch(long id, short epoch) {
    public static final ProducerIdAndEpoch NONE =
            new ProducerIdAndEpoch(RecordBatch.NO_PRODUCER_ID, RecordBatch.NO_PRODUCER_EPOCH);

    boolean isValid() {
        return id >= 0;
    }

    void write(ByteWriter out) {
        out.fixed(id, Long.BYTES).fixed(epoch, Short.BYTES);
    }

    static ProducerIdAndEpoch read(ByteReader in) {
        return new ProducerIdAndEpoch(in.fixed(Long.BYTES), (short) in.fixed(Short.BYTES));
    }
}
