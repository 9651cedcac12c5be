package dev.sluice.server.http.transport;

import dev.sluice.message.internal.ByteWriter;
import dev.sluice.message.internal.StreamedJson;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Iterator;

/**
 * Part of a response's body, which is taken piece by piece as the client reads. It refers to large values instead of
 * copying them, and encodes a {@link StreamedJson} only when its turn comes. Not thread-safe.
 */
public final class ResponsePart {
    /** Netty copies whatever it is given to write, so it is given only about this much at a time. */
    public static final int PIECE_BYTES = 64 << 10;

    /** Each is a {@code ByteBuffer}, or the pieces of a streamed value. */
    private final Deque<Object> segments = new ArrayDeque<>(2);

    private long retainedBytes;
    private long length;
    private boolean hasStreamedValue;

    public static ResponsePart of(ByteBuffer bytes) {
        ResponsePart part = new ResponsePart();
        part.add(bytes);
        return part;
    }

    /** The buffer must have an array. */
    public void add(ByteBuffer bytes) {
        if (bytes.hasRemaining()) {
            segments.add(bytes);
            retainedBytes += bytes.capacity();
            length += bytes.remaining();
        }
    }

    public void add(StreamedJson value) {
        segments.add(value.pieces().iterator());
        retainedBytes += value.retainedBytes();
        length += value.retainedBytes();
        hasStreamedValue = true;
    }

    public boolean isEmpty() {
        return segments.isEmpty();
    }

    /** Returns the number of bytes that were added. It is an estimate unless {@link #hasExactLength}. */
    public long length() {
        return length;
    }

    public boolean hasExactLength() {
        return !hasStreamedValue;
    }

    /** Returns how much memory the part takes while it is being written. */
    public long memoryBytes() {
        return isOnePiece() ? length : retainedBytes + PIECE_BYTES;
    }

    public boolean isOnePiece() {
        return hasExactLength() && segments.size() <= 1 && length <= 2 * PIECE_BYTES;
    }

    /** Removes and returns the next piece. The piece of an empty part is empty. */
    public ByteBuffer nextPiece() {
        if (segments.peek() instanceof ByteBuffer bytes && (segments.size() == 1 || bytes.remaining() >= PIECE_BYTES)) {
            return take(bytes);
        }
        ByteWriter piece = new ByteWriter();
        while (piece.size() < PIECE_BYTES && !segments.isEmpty()) {
            if (segments.element() instanceof Iterator<?> pieces) {
                piece.raw((byte[]) pieces.next());
                if (!pieces.hasNext()) {
                    segments.remove();
                }
            } else {
                ByteBuffer bytes = take((ByteBuffer) segments.element());
                piece.raw(bytes.array(), bytes.arrayOffset() + bytes.position(), bytes.remaining());
            }
        }
        return ByteBuffer.wrap(piece.array(), 0, piece.size());
    }

    private ByteBuffer take(ByteBuffer first) {
        if (first.remaining() <= 2 * PIECE_BYTES) {
            segments.remove();
            return first;
        }
        ByteBuffer piece = first.slice(first.position(), PIECE_BYTES);
        first.position(first.position() + PIECE_BYTES);
        return piece;
    }
}
