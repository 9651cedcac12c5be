package dev.sluice.kafka;

import dev.sluice.message.internal.ByteReader;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import org.xerial.snappy.Snappy;

/**
 * Reads a batch in snappy. Snappy's own stream allocates what a block declares without a check, and copies it twice.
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
        long total = 0;
        for (Iterator<ByteBuffer> blocks = blocks(payload); blocks.hasNext(); ) {
            total += declaredBytesOfBlock(blocks.next());
        }
        return total;
    }

    /** Returns whether no block declares more than this. */
    public static boolean hasOnlyBlocksUpTo(ByteBuffer payload, int bytes) {
        for (Iterator<ByteBuffer> blocks = blocks(payload); blocks.hasNext(); ) {
            if (declaredBytesOfBlock(blocks.next()) > bytes) {
                return false;
            }
        }
        return true;
    }

    private static int declaredBytesOfBlock(ByteBuffer block) {
        return new ByteReader(block.array(), block.position(), block.remaining()).count();
    }

    /** Decompresses into the start of an array that has room for the {@link #declaredBytes}. */
    public static void decompress(ByteBuffer payload, byte[] target) throws IOException {
        int size = 0;
        for (Iterator<ByteBuffer> blocks = blocks(payload); blocks.hasNext(); ) {
            ByteBuffer block = blocks.next();
            size += Snappy.uncompress(block.array(), block.position(), block.remaining(), target, size);
        }
    }

    private static Iterator<ByteBuffer> blocks(ByteBuffer payload) {
        byte[] source = payload.array();
        int offset = payload.arrayOffset() + payload.position();
        ByteReader in = new ByteReader(source, offset, payload.remaining());
        int magic = FRAMED_MAGIC.length;
        if (payload.remaining() < magic || !Arrays.equals(source, offset, offset + magic, FRAMED_MAGIC, 0, magic)) {
            return List.of(in.view(payload.remaining())).iterator();
        }
        in.view(magic + 2 * Integer.BYTES);
        return new Iterator<>() {
            @Override
            public boolean hasNext() {
                return in.hasMore();
            }

            @Override
            public ByteBuffer next() {
                return in.view((int) in.fixed(Integer.BYTES));
            }
        };
    }
}
