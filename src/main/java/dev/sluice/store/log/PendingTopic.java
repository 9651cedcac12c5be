package dev.sluice.store.log;

import dev.sluice.store.log.range.RunHistory;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.Keys;
import dev.sluice.store.rocks.WriteBatch;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One topic as a commit will leave it: a copy of its state, and the small chunks at its end. Those chunks are written
 * as one batch, so that many small requests share a key and are compressed together.
 */
final class PendingTopic {
    /** The chunks of the unwritten batch, newest first. The list is immutable, so that a save point can share it. */
    private record OpenBatch(
            long first,
            long acceptedAt,
            int rawBytes,
            Chunk newest,
            @Nullable OpenBatch earlier) {
        boolean accepts(Chunk chunk, long time) {
            return chunk.isSmall()
                    && time == acceptedAt
                    && rawBytes < Chunk.FULL_BYTES
                    && chunk.destinations()
                            .defaults()
                            .equals(newest.destinations().defaults());
        }

        Chunk concat() {
            List<Chunk> chunks = new ArrayList<>();
            for (OpenBatch part = this; part != null; part = part.earlier) {
                chunks.add(part.newest);
            }
            Collections.reverse(chunks);
            return Chunk.concat(chunks);
        }
    }

    final TopicState state;
    private final WriteBatch writes;
    private final long runId;
    private final long appendedAt;
    private @Nullable OpenBatch open;
    private long appendedMessages;
    private long appendedRawBytes;

    PendingTopic(TopicState state, WriteBatch writes, long runId, long appendedAt) {
        this.state = state;
        this.writes = writes;
        this.runId = runId;
        this.appendedAt = appendedAt;
    }

    PendingTopic copy() {
        PendingTopic copy = new PendingTopic(state.copy(), writes, runId, appendedAt);
        copy.open = open;
        copy.appendedMessages = appendedMessages;
        copy.appendedRawBytes = appendedRawBytes;
        return copy;
    }

    /**
     * Appends a chunk, and returns the position of its first message.
     *
     * @param replayOf the original id of a replayed dead letter, which always gets a batch of its own
     * @param imported see {@link Batch#imported}. Such a chunk gets a batch of its own too.
     */
    long append(Chunk chunk, long acceptedAt, Batch.@Nullable Origin replayOf, Batch.@Nullable Import imported) {
        boolean canShareBatch = chunk.isSmall() && replayOf == null && imported == null;
        if (open != null && !(canShareBatch && open.accepts(chunk, acceptedAt))) {
            writeOpenBatch();
        }
        long first = state.append(chunk);
        if (replayOf != null && !chunk.isVacant()) {
            state.markHolesBefore(state.end);
        }
        if (first < state.runStart) {
            state.runStart = first;
            RunHistory.read(writes, state.name())
                    .plus(new RunHistory.Run(runId + state.id, first))
                    .write(writes, state.name());
        }
        // A vacant chunk counts as one, so that the followers move past it.
        appendedMessages += chunk.isVacant() ? 1 : chunk.count();
        appendedRawBytes += chunk.rawBytes();
        if (canShareBatch) {
            open = new OpenBatch(
                    open == null ? first : open.first, acceptedAt, unwrittenBytes() + chunk.rawBytes(), chunk, open);
        } else {
            write(first, acceptedAt, replayOf, imported, chunk);
        }
        return first;
    }

    /** Writes the open batch and the topic's record. */
    void seal() {
        writeOpenBatch();
        TopicRecord.write(state, writes);
    }

    void writeOpenBatch() {
        if (open != null) {
            write(open.first, open.acceptedAt, null, null, open.concat());
            open = null;
        }
    }

    private void write(
            long first,
            long acceptedAt,
            Batch.@Nullable Origin replayOf,
            Batch.@Nullable Import imported,
            Chunk chunk) {
        Batch batch = new Batch(runId + state.id, first, acceptedAt, appendedAt, replayOf, imported, chunk);
        writes.put(ColumnFamily.LOG, Keys.batch(state.id, batch.end() - 1), batch.encode(state.name()));
        state.logBytes += chunk.storedBytes();
    }

    int unwrittenBytes() {
        return open == null ? 0 : open.rawBytes;
    }

    long appendedMessages() {
        return appendedMessages;
    }

    long appendedRawBytes() {
        return appendedRawBytes;
    }
}
