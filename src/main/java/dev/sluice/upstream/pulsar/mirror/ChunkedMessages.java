package dev.sluice.upstream.pulsar.mirror;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.upstream.pulsar.client.ReceivedEntry;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The chunked messages of a partition that have begun and have not been read yet. Other messages may lie between their
 * chunks, so a new reader must start at the earliest first chunk, or the client would drop that message.
 */
final class ChunkedMessages {
    /** A producer that dies leaves its message incomplete, which must not hold every later reader back. */
    private static final long ABANDONED_AFTER_MILLIS = TimeUnit.HOURS.toMillis(1);

    /** @param last the position of the last chunk, once that has been received */
    private record Begun(Position first, @Nullable Position last, long publishTime, long totalBytes) {}

    /** By uuid, in the order of their first chunks. */
    private final Map<String, Begun> unread = new LinkedHashMap<>();

    /** @param maxBytes older messages are given up beyond this, so that a new reader has the memory to get past them */
    void onEntry(ReceivedEntry entry, long maxBytes) {
        ReceivedEntry.Chunk chunk = entry.chunk();
        Position position = Position.of(entry);
        if (chunk != null && chunk.isFirst()) {
            unread.putIfAbsent(chunk.uuid(), new Begun(position, null, entry.publishTime(), chunk.totalBytes()));
            giveUpOldestBeyond(maxBytes);
        } else if (chunk != null && chunk.isLast()) {
            unread.computeIfPresent(
                    chunk.uuid(), (uuid, begun) -> new Begun(begun.first, position, begun.publishTime, 0));
        } else if (chunk == null && !unread.isEmpty()) {
            unread.values()
                    .removeIf(begun ->
                            begun.last == null && entry.publishTime() - begun.publishTime > ABANDONED_AFTER_MILLIS);
        }
    }

    private void giveUpOldestBeyond(long maxBytes) {
        long bytes = unread.values().stream().mapToLong(Begun::totalBytes).sum();
        for (Iterator<Begun> oldest = unread.values().iterator(); bytes > maxBytes; ) {
            Begun begun = oldest.next();
            if (begun.last == null) {
                bytes -= begun.totalBytes;
                oldest.remove();
            }
        }
    }

    /** Forgets the messages that end at or before the position. */
    void onRead(Position lastRead) {
        if (!unread.isEmpty()) {
            unread.values().removeIf(begun -> begun.last != null && !begun.last.isAfter(lastRead));
        }
    }

    /** Returns where a new reader must start, in order to continue after the position. */
    Position startFor(Position lastRead) {
        return unread.values().stream()
                .map(Begun::first)
                .filter(lastRead::isAfter)
                .min(Position::compareEntries)
                .orElse(lastRead);
    }

    void write(ByteWriter out) {
        out.list(unread.entrySet(), message -> {
            Begun begun = message.getValue();
            begun.first.write(out.text(message.getKey()));
            out.varint(begun.publishTime).varint(begun.totalBytes);
        });
    }

    void read(ByteReader in) {
        for (int left = in.count(); left > 0; left--) {
            unread.put(in.text(), new Begun(Position.read(in), null, in.varint(), in.varint()));
        }
    }
}
