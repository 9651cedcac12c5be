package dev.sluice.intake;

import dev.sluice.message.Message;
import dev.sluice.store.Store;
import dev.sluice.store.log.Batch;
import dev.sluice.store.log.Chunk;
import dev.sluice.store.log.ChunkBuilder;
import dev.sluice.store.log.Commit;
import dev.sluice.store.log.DeadLetterStore;
import dev.sluice.store.log.DelayId;
import dev.sluice.store.log.StoreClock;
import dev.sluice.store.log.range.PositionRange;
import dev.sluice.store.state.ImportLedger.Series;
import dev.sluice.store.state.ImportRecord;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** The messages that one request imports into one topic. Consecutive messages that go the same way share a chunk. */
final class TopicImport {
    /** An estimate of the disk space that a chunk's key and its record in the ledger take, besides names. */
    private static final int PART_OVERHEAD_BYTES = 128;

    /** An imported message has two more headers and an event time, which must not take it over the limit. */
    private static final int MAX_FIELD_BYTES = AppendRequestBuilder.MAX_FIELD_BYTES + 1024;

    private static final int SPAN_MEMORY_BYTES = 160;
    private static final long NOT_LOST = Long.MAX_VALUE;

    /**
     * How the messages of a chunk are stored.
     *
     * @param defaults the clusters of the untagged messages
     * @param due null unless the messages are delayed
     * @param copyOf for a replayed copy or a dead letter, the id of the first message
     * @param refusal null unless the chunk's only message is a dead letter
     * @param lostPosition the position that the first message had until a repair lost it, or {@link #NOT_LOST}
     */
    private record Target(
            List<String> defaults,
            @Nullable DelayId due,
            Batch.@Nullable Origin copyOf,
            DeadLetterStore.@Nullable Refusal refusal,
            List<String> acknowledgedBy,
            long lostPosition,
            long follows) {
        boolean takes(Target next, Message message, int index) {
            boolean usesDefaults = message.getReplicationClusters().isEmpty() && !message.isReplicationDisabled();
            return refusal == null
                    && next.refusal == null
                    && next.lostPosition == (lostPosition == NOT_LOST ? NOT_LOST : lostPosition + index)
                    && follows == next.follows
                    && Objects.equals(due, next.due)
                    && acknowledgedBy.equals(next.acknowledgedBy)
                    && (copyOf == null) == (next.copyOf == null)
                    && (!usesDefaults || defaults.equals(next.defaults));
        }
    }

    /** Messages that are consecutive both in the exported store and, from this index on, in their chunk. */
    private static final class Span {
        final Series series;
        final long first;
        final int index;
        int count;

        Span(Series series, long first, int index) {
            this.series = series;
            this.first = first;
            this.index = index;
        }

        boolean isContinuedBy(ImportLine line) {
            return series.equals(line.series())
                    && first + count == line.localId().position();
        }
    }

    private record Part(Target target, Chunk chunk, List<Span> spans) {}

    private record OpenChunk(Target target, ChunkBuilder builder, ArrayDeque<Span> spans) {
        int count() {
            return spans.isEmpty() ? 0 : spans.getLast().index + spans.getLast().count;
        }

        /** A delayed chunk has one span, so that its entry in the schedule can name its record in the ledger. */
        boolean takes(ImportLine line, Target next, Message message) {
            return !builder.isFull()
                    && target.takes(next, message, count())
                    && (target.due == null || spans.getLast().isContinuedBy(line));
        }
    }

    private final Store store;
    private final String name;
    private final TagResolver resolver;
    private final RequestSize size;
    private final ImportDeduplicator deduplicator;
    private final List<Part> parts = new ArrayList<>();
    /** Whether the topic has had messages from this agent's senders, or has lost imported ones. */
    private final boolean mayHaveNewerMessages;

    private @Nullable OpenChunk open;
    private long outOfOrder;

    TopicImport(Store store, String name, TagResolver resolver, RequestSize size) {
        this.store = store;
        this.name = name;
        this.resolver = resolver;
        this.size = size;
        this.deduplicator = new ImportDeduplicator(store, name, size);
        this.mayHaveNewerMessages = store.end(name) > store.importLedger().countInLog(name);
    }

    /** See {@link ImportResult#outOfOrder}. */
    long outOfOrder() {
        return outOfOrder;
    }

    String name() {
        return name;
    }

    boolean isEmpty() {
        return parts.isEmpty();
    }

    boolean isDuplicate(ImportLine line) {
        return deduplicator.contains(line);
    }

    /** See {@link ImportDeduplicator#lossOf}. */
    @Nullable
    ImportRecord lossOf(ImportLine line) {
        return deduplicator.lossOf(line);
    }

    void add(
            ImportLine line,
            Message message,
            List<String> destinations,
            @Nullable ImportRecord loss,
            StoreClock.Reading now) {
        Target target = new Target(
                destinations,
                // A delayed message has a lost place in the log only if it had become due.
                line.state() == ImportLine.State.DELAYED && loss == null ? line.due(now) : null,
                line.isCopy() ? line.localId() : null,
                line.state() == ImportLine.State.DEAD_LETTER
                        ? new DeadLetterStore.Refusal(
                                destinations.get(0), line.fields().text("reason"), line.refusedAt(now))
                        : null,
                line.acknowledgedBy(),
                loss == null ? NOT_LOST : loss.placeOf(line.localId().position()),
                line.follows());
        if (open != null && !open.takes(line, target, message)) {
            closeChunk();
        }
        if (open == null) {
            open = new OpenChunk(target, new ChunkBuilder(destinations, resolver::isCluster, 0), new ArrayDeque<>());
        }
        AppendRequestBuilder.checkFields(message, open.builder.add(message), MAX_FIELD_BYTES);
        deduplicator.add(line);
        addToSpan(open, line);
        boolean isSentNow = !destinations.isEmpty() && target.due == null && target.refusal == null;
        outOfOrder += mayHaveNewerMessages && isSentNow && message.hasKey() ? 1 : 0;
    }

    private void addToSpan(OpenChunk chunk, ImportLine line) {
        Span last = chunk.spans.peekLast();
        if (last == null || !last.isContinuedBy(line)) {
            last = new Span(line.series(), line.localId().position(), chunk.count());
            chunk.spans.add(last);
            size.addMemory(SPAN_MEMORY_BYTES);
        }
        last.count++;
    }

    void closeChunk() {
        if (open != null) {
            parts.add(new Part(open.target, size.add(open.builder.finish()), List.copyOf(open.spans)));
            open = null;
        }
    }

    /** Runs on the writer thread, and again if the store has no room at first. */
    void store(Commit commit, Runnable onDelayed, BiConsumer<Commit, AcknowledgedImport> onAcknowledged) {
        deduplicator.checkStillNew(commit);
        admit(commit);
        for (Part part : parts) {
            record(commit, part, place(commit, part, onAcknowledged));
        }
        if (parts.stream().anyMatch(part -> part.target.due != null)) {
            commit.afterSync(onDelayed);
        }
    }

    /** Returns the position of the part's first message, or its number in the schedule. */
    private long place(Commit commit, Part part, BiConsumer<Commit, AcknowledgedImport> onAcknowledged) {
        Target target = part.target;
        if (target.due != null) {
            Span span = part.spans.get(0);
            Batch.Origin importedAs = new Batch.Origin(span.series.runId(), span.first);
            return store.schedule()
                    .add(commit, name, target.due.onWallClock(), target.due.due(), part.chunk, importedAs)
                    .number();
        }
        if (target.copyOf == null) {
            long first = commit.appendImported(name, part.chunk, target.lostPosition, target.follows);
            onAcknowledged.accept(
                    commit,
                    new AcknowledgedImport(
                            name, new PositionRange(first, first + part.chunk.count()), target.acknowledgedBy));
            return first;
        }
        long position = commit.appendCopy(name, part.chunk, target.copyOf);
        if (target.refusal != null) {
            DeadLetterStore.markAppended(commit, name, position, part.chunk, target.copyOf, target.refusal);
        }
        return position;
    }

    private void record(Commit commit, Part part, long place) {
        List<String> clusters =
                part.chunk.destinations().counts().keySet().stream().sorted().toList();
        for (Span span : part.spans) {
            store.importLedger()
                    .add(
                            commit,
                            span.series,
                            new ImportRecord(
                                    span.first,
                                    span.first + span.count,
                                    place + span.index,
                                    part.target.due,
                                    clusters));
        }
    }

    private void admit(Commit commit) {
        long bytes = 0;
        long spareBytes = 0;
        for (Part part : parts) {
            spareBytes += (PART_OVERHEAD_BYTES + name.length()) * (1L + part.spans.size());
            bytes += part.chunk.storedBytes();
            spareBytes += part.target.refusal == null
                    ? 0
                    : part.chunk.rawBytes() + part.target.refusal.reason().length();
        }
        store.admission().admit(commit, name, bytes, spareBytes, false);
    }
}
