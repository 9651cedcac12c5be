package dev.sluice.message;

import java.io.IOException;

/**
 * The binary form in which the library and the agent exchange messages. Its version is its own, not the store's.
 *
 * <p>A request is the version byte and then messages, as {@link MessageCodec} writes them. The answer to a read is
 * the version byte and then pages or table events, each after its 4-byte length.
 */
public final class Wire {
    public static final String MEDIA_TYPE = "application/vnd.sluice.batch";
    public static final int VERSION = 1;

    private Wire() {}

    public static ByteWriter start(ByteWriter out) {
        return out.fixed(VERSION, 1);
    }

    public static void checkVersion(long version) {
        if (version != VERSION) {
            throw new InvalidMessageException(
                    null, "the batch is of version " + version + ", and only version " + VERSION + " is known here");
        }
    }

    public static byte[] encode(Page page) {
        ByteWriter out =
                new ByteWriter().varint(page.gapStart()).varint(page.gapEnd()).varint(page.next());
        out.list(page.messages(), message -> MessageCodec.writeStored(message, out));
        return framed(out);
    }

    public static byte[] encode(TableEvent event) {
        StoredMessage row = event.row();
        ByteWriter out = new ByteWriter(row == null ? 64 : row.size() + 128)
                .varint(event.kind().ordinal())
                .varint(row == null ? 0 : 1);
        if (row == null) {
            out.raw(event.facts().toLine());
        } else {
            MessageCodec.writeStored(row, out);
        }
        return framed(out);
    }

    private static byte[] framed(ByteWriter content) {
        return new ByteWriter(content.size() + Integer.BYTES)
                .fixed(content.size(), Integer.BYTES)
                .raw(content.array(), 0, content.size())
                .array();
    }

    /** Reads an event, without its length. */
    public static TableEvent decodeEvent(byte[] bytes) throws IOException {
        ByteReader in = new ByteReader(bytes);
        TableEvent.Kind kind = TableEvent.Kind.values()[in.count()];
        return in.count() == 0
                ? TableEvent.of(kind, Json.parse(in.rest()))
                : TableEvent.of(kind, MessageCodec.readStored(in));
    }

    /** Reads a page, without its length. */
    public static Page decodePage(byte[] bytes) {
        ByteReader in = new ByteReader(bytes);
        return new Page(in.varint(), in.varint(), in.varint(), in.list(() -> MessageCodec.readStored(in)));
    }
}
