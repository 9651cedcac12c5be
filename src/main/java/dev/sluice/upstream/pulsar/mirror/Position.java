package dev.sluice.upstream.pulsar.mirror;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.upstream.pulsar.client.ReceivedEntry;
import org.apache.pulsar.client.api.MessageId;
import org.apache.pulsar.client.api.MessageIdAdv;
import org.apache.pulsar.client.impl.BatchMessageIdImpl;

/** A position in a partition: a ledger, an entry of the ledger, and a message of the entry's batch. */
record Position(long ledger, long entry, int index) {
    static final Position START = new Position(-1, -1, 0);

    static Position of(MessageId id) {
        MessageIdAdv parts = (MessageIdAdv) id;
        return new Position(parts.getLedgerId(), parts.getEntryId(), Math.max(0, parts.getBatchIndex()));
    }

    static Position of(ReceivedEntry entry) {
        return new Position(entry.ledger(), entry.entry(), 0);
    }

    Position endOfEntry() {
        return new Position(ledger, entry, Integer.MAX_VALUE);
    }

    /** Returns the id of the entry's first message, for a reader to start from. */
    MessageId startOfEntry() {
        return equals(START) ? MessageId.earliest : new BatchMessageIdImpl(ledger, Math.max(0, entry), -1, 0);
    }

    int compareEntries(Position other) {
        return ledger != other.ledger ? Long.compare(ledger, other.ledger) : Long.compare(entry, other.entry);
    }

    boolean isAfter(Position other) {
        return compareEntries(other) > 0 || (compareEntries(other) == 0 && index > other.index);
    }

    void write(ByteWriter out) {
        out.varint(ledger).varint(entry).varint(index);
    }

    static Position read(ByteReader in) {
        return new Position(in.varint(), in.varint(), in.count());
    }
}
