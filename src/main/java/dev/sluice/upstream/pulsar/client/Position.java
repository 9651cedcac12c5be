package dev.sluice.upstream.pulsar.client;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import org.apache.pulsar.common.api.proto.MessageIdData;

/** The place of an entry in a partition. An entry of -1 is the place before the ledger's first entry. */
public record Position(long ledger, long entry) implements Comparable<Position> {
    public static final Position EARLIEST = new Position(-1, -1);
    public static final Position LATEST = new Position(Long.MAX_VALUE, Long.MAX_VALUE);

    static Position of(MessageIdData id) {
        return new Position(id.getLedgerId(), id.getEntryId());
    }

    @Override
    public int compareTo(Position other) {
        return ledger != other.ledger ? Long.compare(ledger, other.ledger) : Long.compare(entry, other.entry);
    }

    public boolean isAfter(Position other) {
        return compareTo(other) > 0;
    }

    /** The encoding ends with the index of a message in the entry. Entries are read whole, so it is past the last. */
    public void write(ByteWriter out) {
        out.varint(ledger).varint(entry).varint(Integer.MAX_VALUE);
    }

    public static Position read(ByteReader in) {
        Position position = new Position(in.varint(), in.varint());
        var unusedIndex = in.count();
        return position;
    }

    @Override
    public String toString() {
        return ledger + ":" + entry;
    }
}
