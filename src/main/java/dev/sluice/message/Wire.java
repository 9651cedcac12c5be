package dev.sluice.message;

/**
 * The binary form in which the library and the agent exchange messages. Its version is its own, not the store's.
 *
 * <p>A request is the version byte and then messages, as {@link MessageCodec} writes them. The answer to a read is
 * the version byte and then pages, each after its 4-byte length.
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
        return new ByteWriter(out.size() + Integer.BYTES)
                .fixed(out.size(), Integer.BYTES)
                .raw(out.array(), 0, out.size())
                .array();
    }

    /** Reads a page, without its length. */
    public static Page decodePage(byte[] bytes) {
        ByteReader in = new ByteReader(bytes);
        return new Page(in.varint(), in.varint(), in.varint(), in.list(() -> MessageCodec.readStored(in)));
    }
}
