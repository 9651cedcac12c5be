package dev.sluice.pulsar;

import dev.sluice.message.ByteReader;
import dev.sluice.message.ByteWriter;
import org.apache.pulsar.client.api.MessageId;
import org.apache.pulsar.client.api.MessageIdAdv;
import org.apache.pulsar.client.impl.BatchMessageIdImpl;

/** A place in a partition: an entry of a ledger, and a message of that entry's batch. */
record Spot(long ledger, long entry, int index) {
    static final Spot START = new Spot(-1, -1, 0);

    static Spot of(MessageId id) {
        MessageIdAdv parts = (MessageIdAdv) id;
        return new Spot(parts.getLedgerId(), parts.getEntryId(), Math.max(0, parts.getBatchIndex()));
    }

    Spot endOfEntry() {
        return new Spot(ledger, entry, Integer.MAX_VALUE);
    }

    /** Its entry's first message, for a reader that starts with it. */
    MessageId startOfEntry() {
        return equals(START) ? MessageId.earliest : new BatchMessageIdImpl(ledger, Math.max(0, entry), -1, 0);
    }

    int compareEntries(Spot other) {
        return ledger != other.ledger ? Long.compare(ledger, other.ledger) : Long.compare(entry, other.entry);
    }

    boolean isAfter(Spot other) {
        return compareEntries(other) > 0 || (compareEntries(other) == 0 && index > other.index);
    }

    void write(ByteWriter out) {
        out.varint(ledger).varint(entry).varint(index);
    }

    static Spot read(ByteReader in) {
        return new Spot(in.varint(), in.varint(), in.count());
    }
}
