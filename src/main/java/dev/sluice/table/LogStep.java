package dev.sluice.table;

import dev.sluice.message.internal.MessageView;
import dev.sluice.store.Store;
import dev.sluice.store.log.Batch;
import dev.sluice.store.log.TopicState;
import dev.sluice.store.state.Row;
import dev.sluice.table.mapping.RowResolver;
import java.util.ArrayList;
import java.util.List;

/** The rows of one bounded part of a local topic's log. A step may begin and end in the middle of a batch. */
final class LogStep {
    private final RowResolver resolver;
    private final long maxBytes;
    private final long maxBatchBytes;
    private final MessageView message = new MessageView();

    /** The position after the last message that was read. */
    long end;

    final List<Row> rows = new ArrayList<>();

    /** The memory of the rows. Messages that yield no row count too, so that this also bounds the step's time. */
    long bytes;

    /** How many of the messages before {@link #end} had been trimmed. */
    long missedMessages;

    /** The uncompressed size of the next batch, if the step has stopped because that batch is too large. Else 0. */
    long refusedBatchBytes;

    private LogStep(RowResolver resolver, long position, long maxBytes, long maxBatchBytes) {
        this.resolver = resolver;
        this.end = position;
        this.maxBytes = maxBytes;
        this.maxBatchBytes = maxBatchBytes;
    }

    /**
     * Reads from the position until the step has {@code maxBytes}, or to the end of the log.
     *
     * @param maxBatchBytes the uncompressed size of the largest batch for which the caller has memory
     */
    static LogStep read(
            Store store, TopicState log, long position, RowResolver resolver, long maxBytes, long maxBatchBytes) {
        LogStep step = new LogStep(resolver, position == 0 ? log.start() : position, maxBytes, maxBatchBytes);
        store.read(log, position, step::add);
        if (step.bytes < maxBytes && step.refusedBatchBytes == 0) {
            step.skipTo(log.end());
        }
        return step;
    }

    private boolean add(Batch batch) {
        skipTo(batch.first());
        if (batch.replayOf() != null) {
            // The table has already seen a replayed dead letter, at its first position.
            end = batch.end();
            bytes += batch.chunk().rawBytes();
        } else if (batch.chunk().rawBytes() > maxBatchBytes) {
            refusedBatchBytes = batch.chunk().rawBytes();
            return false;
        } else {
            addMessages(batch);
        }
        return bytes < maxBytes;
    }

    private void skipTo(long position) {
        if (position > end) {
            missedMessages += position - end;
            end = position;
        }
    }

    private void addMessages(Batch batch) {
        batch.chunk().open(message, new byte[0]);
        for (long position = batch.first(); position < end; position++) {
            message.next();
        }
        for (; end < batch.end() && bytes < maxBytes; end++) {
            message.next();
            byte[] key = message.copy(message.key());
            Row row = key != null && resolver.accepts(key)
                    ? resolver.decode(Row.of(
                            key,
                            batch,
                            batch.originalPosition(end),
                            message,
                            resolver.deletes(message.value().length())))
                    : null;
            if (row != null) {
                rows.add(batch.imported() ? row.asImported(batch.isRestored(), batch.follows()) : row);
                bytes += row.heapBytes();
            } else {
                bytes += message.length();
            }
        }
    }
}
