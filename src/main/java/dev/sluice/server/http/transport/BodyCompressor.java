package dev.sluice.server.http.transport;

import com.github.luben.zstd.Zstd;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.zip.CRC32;
import java.util.zip.Deflater;

/**
 * Compresses a response's body piece by piece. No piece refers to an earlier one, so a client that stalls keeps no
 * compressor's tables in memory, and each piece can be decompressed as soon as it arrives.
 */
final class BodyCompressor {
    /** The fastest level of both formats. */
    private static final int LEVEL = 1;

    /** The magic number, the deflate method, no flags or time, and an unknown operating system (RFC 1952). */
    private static final byte[] GZIP_HEADER = {0x1f, (byte) 0x8b, 8, 0, 0, 0, 0, 0, 0, (byte) 0xff};

    private final ContentCoding coding;
    private final CRC32 checksum = new CRC32();
    private long plainBytes;
    private boolean started;

    BodyCompressor(ContentCoding coding) {
        this.coding = coding;
    }

    ByteBuffer compress(ByteBuffer piece, boolean last) {
        if (coding == ContentCoding.GZIP) {
            return gzip(piece, last);
        }
        byte[] plain = new byte[piece.remaining()];
        piece.get(plain);
        return ByteBuffer.wrap(plain.length == 0 ? plain : Zstd.compress(plain, LEVEL));
    }

    /** The pieces form one gzip member, because browsers and curl ignore any further members. */
    private ByteBuffer gzip(ByteBuffer piece, boolean last) {
        // Deflate adds at most an eighth to data that does not compress.
        ByteBuffer out = ByteBuffer.allocate(piece.remaining() + piece.remaining() / 7 + 64);
        if (!started) {
            started = true;
            out.put(GZIP_HEADER);
        }
        plainBytes += piece.remaining();
        checksum.update(piece.duplicate());
        Deflater deflater = new Deflater(LEVEL, /* nowrap= */ true);
        try {
            deflater.setInput(piece);
            if (last) {
                deflater.finish();
            }
            deflater.deflate(out, Deflater.SYNC_FLUSH);
        } finally {
            deflater.end();
        }
        if (last) {
            out.order(ByteOrder.LITTLE_ENDIAN).putInt((int) checksum.getValue()).putInt((int) plainBytes);
        }
        return out.flip();
    }
}
