package dev.sluice.kafka;

import dev.sluice.message.internal.ByteReader;
import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * Inspects a batch in snappy before it is decompressed. Snappy's stream allocates what a block declares, without a
 * check.
 */
public final class SnappyBlocks {
    /**
     * The Java client sends these bytes, two version numbers and then framed blocks. Other clients send one raw block.
     */
    private static final byte[] FRAMED_MAGIC = {(byte) 0x82, 'S', 'N', 'A', 'P', 'P', 'Y', 0};

    private SnappyBlocks() {}

    /**
     * Returns the decompressed size that the blocks declare.
     *
     * @throws InvalidMessageException if a block is cut short
     */
    public static long declaredBytes(ByteBuffer payload) {
        byte[] source = payload.array();
        int offset = payload.arrayOffset() + payload.position();
        ByteReader in = new ByteReader(source, offset, payload.remaining());
        int magic = FRAMED_MAGIC.length;
        if (payload.remaining() < magic || !Arrays.equals(source, offset, offset + magic, FRAMED_MAGIC, 0, magic)) {
            return in.count();
        }
        long total = 0;
        in.view(magic + 2 * Integer.BYTES);
        while (in.hasMore()) {
            ByteBuffer block = in.view((int) in.fixed(Integer.BYTES));
            total += new ByteReader(source, block.position(), block.remaining()).count();
        }
        return total;
    }
}
