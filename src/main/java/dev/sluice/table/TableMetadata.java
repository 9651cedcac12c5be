package dev.sluice.table;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import java.util.Map;
import java.util.stream.Collectors;

/** What is stored about a table besides its rows. It outlasts the table's removal from the configuration. */
final class TableMetadata {
    final String name;
    final String identity;
    Map<String, String> keys;
    int generation;

    /** A program declared it, so it needs no configuration. */
    boolean declared;

    /** It has caught up with its topic once. For a local table, the log has been held for it ever since. */
    boolean built;

    /** For a local table, the position of the first message that its rows do not reflect. */
    long position;

    /** How many messages were trimmed before a local table saw them. */
    long lacks;

    /** The store has lost rows that a local table cannot get back. */
    boolean damaged;

    long mappingFailures;

    // For a mirror.
    String upstreamType = "";
    byte[] checkpoint = {};
    long undecryptable;
    long liveAt;

    /** The generation that a rebuild is filling, and that the checkpoint then belongs to, or 0. */
    int nextGeneration;

    TableMetadata(String name, String identity, int generation) {
        this.name = name;
        this.identity = identity;
        this.generation = generation;
        this.keys = Map.of("topic", identity);
    }

    byte[] encode() {
        ByteWriter out =
                new ByteWriter().text(name).text(identity).varint(generation).varint(position);
        out.list(keys.entrySet(), key -> out.text(key.getKey()).text(key.getValue()));
        out.varint(declared ? 1 : 0)
                .varint(built ? 1 : 0)
                .varint(damaged ? 1 : 0)
                .varint(lacks)
                .varint(mappingFailures);
        return out.text(upstreamType)
                .sized(checkpoint)
                .varint(undecryptable)
                .varint(liveAt)
                .varint(nextGeneration)
                .toArray();
    }

    static TableMetadata decode(byte[] bytes) {
        ByteReader in = new ByteReader(bytes);
        TableMetadata table = new TableMetadata(in.text(), in.text(), in.count());
        table.position = in.varint();
        table.keys = in.list(() -> Map.entry(in.text(), in.text())).stream()
                .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
        table.declared = in.varint() != 0;
        table.built = in.varint() != 0;
        table.damaged = in.varint() != 0;
        table.lacks = in.varint();
        table.mappingFailures = in.varint();
        table.upstreamType = in.text();
        table.checkpoint = in.sized();
        table.undecryptable = in.varint();
        table.liveAt = in.varint();
        table.nextGeneration = in.count();
        return table;
    }
}
