package dev.sluice.kafka.listener;

import dev.sluice.message.ByteReader;
import io.netty.buffer.ByteBuf;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** Cuts one connection's bytes into frames. Each is a length of four bytes, and a request of that length. */
final class Frames {
    private static final int UNKNOWN = -1;

    /** The receiver gives the array back, and releases the share. */
    record Frame(ByteBuffer bytes, Memory.Share share) {}

    private final Memory memory;
    private final Runnable onRoom;
    private final Queue<ByteBuf> received = new ArrayDeque<>();
    private final byte[] prefix = new byte[Integer.BYTES];
    private int length = UNKNOWN;
    private int filled;
    private byte @Nullable [] body;
    private Memory.@Nullable Share share;

    Frames(Memory memory, Runnable onRoom) {
        this.memory = memory;
        this.onRoom = onRoom;
    }

    void add(ByteBuf bytes) {
        received.add(bytes);
    }

    /** The next frame, or null while it lacks bytes or room. */
    @Nullable
    Frame next(int maxBytes) {
        if (length == UNKNOWN && !readLength(maxBytes)) {
            return null;
        }
        if (length > Memory.SMALL_BYTES && !share().isGranted()) {
            return null;
        }
        if (body == null) {
            body = memory.arrays.take(length);
        }
        if (!fill(body, length) || !share().isGranted()) {
            return null;
        }
        Frame frame = new Frame(ByteBuffer.wrap(body, 0, length), share());
        length = UNKNOWN;
        filled = 0;
        body = null;
        share = null;
        return frame;
    }

    boolean waitsForRoom() {
        return share != null && !share.isGranted();
    }

    /** Whether a frame that is still incomplete has memory that others may be waiting for. */
    boolean holdsRoom() {
        return share != null && share.isGranted();
    }

    void discard() {
        received.forEach(ByteBuf::release);
        received.clear();
        body = null;
        if (share != null) {
            share.release();
            share = null;
        }
    }

    private boolean readLength(int maxBytes) {
        if (!fill(prefix, prefix.length)) {
            return false;
        }
        long announced = new ByteReader(prefix).fixed(prefix.length);
        if (announced > maxBytes) {
            throw new Breach("a request has " + announced + " bytes, and the limit is " + maxBytes
                    + "; or the client speaks another protocol, or disagrees about TLS or SASL");
        }
        length = (int) announced;
        filled = 0;
        return true;
    }

    private Memory.Share share() {
        if (share == null) {
            share = memory.claim(length, onRoom);
        }
        return share;
    }

    private boolean fill(byte[] target, int end) {
        while (filled < end && !received.isEmpty()) {
            ByteBuf first = received.element();
            int count = Math.min(end - filled, first.readableBytes());
            first.readBytes(target, filled, count);
            filled += count;
            if (!first.isReadable()) {
                received.remove().release();
            }
        }
        return filled == end;
    }
}
