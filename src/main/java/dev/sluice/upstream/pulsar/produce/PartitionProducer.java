package dev.sluice.upstream.pulsar.produce;

import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.UpstreamException.Scope;
import dev.sluice.upstream.pulsar.client.Entry;
import dev.sluice.upstream.pulsar.client.ProducerHandle;
import dev.sluice.upstream.pulsar.client.ProducerHandle.Answer;
import dev.sluice.upstream.pulsar.client.PulsarErrors;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.apache.pulsar.common.api.proto.MessageMetadata;
import org.jspecify.annotations.Nullable;

/**
 * Cuts one partition's messages into batches, and sends them in order. After any unexpected answer it sends no more.
 */
final class PartitionProducer {
    interface Listener {
        /** Called when the producer has opened, and after each answer. */
        void onProgress();

        /** The broker has stored all of the partition's messages up to and including this position. */
        void onConfirmed(int partition, long position);

        /** Called when no more can be sent. The cause is null if the next producer need not wait. */
        void onFailure(@Nullable UpstreamException cause);
    }

    final int partition;

    private final ProducerHandle handle;
    private final TopicIo io;
    private final BatchSizePolicy sizes;
    private final FencePolicy fences;
    private final Listener listener;
    private final Queue<ProducerBatch> queued = new ArrayDeque<>();
    private final Deque<ProducerBatch> inFlight = new ArrayDeque<>();

    /** The batches in flight that are larger than all behind them. The first is the largest. */
    private final Deque<ProducerBatch> largestInFlight = new ArrayDeque<>();

    private ProducerHandle.@Nullable Opened opened;
    private boolean hasStored;

    /** Whether the broker's last sequence id for this name must not be used again. */
    private boolean isNameUnusable;

    PartitionProducer(
            int partition,
            ProducerHandle handle,
            TopicIo io,
            BatchSizePolicy sizes,
            FencePolicy fences,
            Listener listener) {
        this.partition = partition;
        this.handle = handle;
        this.io = io;
        this.sizes = sizes;
        this.fences = fences;
        this.listener = listener;
        var unusedOpened = handle.opened().thenAccept(this::onOpened);
        var unusedLost = handle.lost().thenAccept(listener::onFailure);
    }

    private void onOpened(ProducerHandle.Opened result) {
        if (fences.onOpened(result.name(), partition, result.lastSequenceId())) {
            opened = result;
            listener.onProgress();
        } else {
            giveUpName();
        }
    }

    private void giveUpName() {
        isNameUnusable = true;
        listener.onFailure(null);
    }

    boolean isOpen() {
        return opened != null;
    }

    /**
     * Queues the messages after position {@code confirmed}, of which there must be one, and returns the last batch. Of
     * those that the last sequence id covers, only the last is sent, as a proof.
     */
    ProducerBatch enqueue(BatchEncoder.Records records, List<RecordGroup> groups, long confirmed, long publishTime) {
        ProducerHandle.Opened broker = Objects.requireNonNull(opened);
        Supplier<MessageMetadata> metadata =
                () -> new MessageMetadata().setProducerName(broker.name()).setPublishTime(publishTime);
        long covered = Math.max(confirmed, broker.lastSequenceId());
        List<ProducerBatch> batches = new ArrayList<>();
        for (int i = 0; i < groups.size(); i++) {
            RecordGroup group = groups.get(i);
            int from = group.countUpTo(covered);
            boolean nextIsCovered = i + 1 < groups.size() && groups.get(i + 1).position(0) <= covered;
            if (from > 0 && !nextIsCovered && group.position(from - 1) > confirmed) {
                batches.add(records.toBatch(group, from - 1, from, metadata.get(), /* isProof= */ true));
            }
            while (from < group.count()) {
                int to = endOfBatch(group, from);
                ProducerBatch whole = records.toBatch(group, from, to, metadata.get(), /* isProof= */ false);
                if (to - from > 1 && sizes.shouldSplit(whole.bytes(), io.now())) {
                    int middle = (from + to) >>> 1;
                    batches.add(records.toBatch(group, from, middle, metadata.get(), /* isProof= */ false));
                    batches.add(records.toBatch(group, middle, to, metadata.get(), /* isProof= */ false));
                } else {
                    batches.add(whole);
                }
                from = to;
            }
        }
        queued.addAll(batches);
        return batches.get(batches.size() - 1);
    }

    private int endOfBatch(RecordGroup group, int from) {
        int to = from + 1;
        for (long bytes = group.length(from);
                to < group.count() && bytes + group.length(to) <= sizes.maxRawBytes();
                to++) {
            bytes += group.length(to);
        }
        return to;
    }

    /** Sends as many batches as may be sent now, and returns whether none is left. */
    boolean sendQueued() {
        int maxEntryBytes = Objects.requireNonNull(opened).maxEntryBytes();
        for (ProducerBatch next = queued.peek(); next != null; next = queued.peek()) {
            if (next.bytes() > maxEntryBytes) {
                refuseLocally(next);
                return false;
            }
            if (!inFlight.isEmpty() && !mayPipeline(next)) {
                return false;
            }
            send(queued.remove());
        }
        return true;
    }

    private boolean mayPipeline(ProducerBatch next) {
        return fences.mayPipeline(hasStored) && sizes.maySend(next.bytes(), largestInFlight(), fences.needsFences());
    }

    /** The broker would close the connection instead of answering. */
    private void refuseLocally(ProducerBatch batch) {
        if (inFlight.isEmpty()) {
            inFlight.add(queued.remove());
            batch.answer = Answer.TOO_LARGE;
            listener.onFailure(null);
        }
    }

    private void send(ProducerBatch batch) {
        Entry entry = batch.takeEntry();
        if (!inFlight.isEmpty() && fences.needsFences()) {
            sendFence(inFlight.getLast(), entry.metadata().getPublishTime());
        }
        inFlight.add(batch);
        while (!largestInFlight.isEmpty() && largestInFlight.getLast().bytes() <= batch.bytes()) {
            largestInFlight.removeLast();
        }
        largestInFlight.add(batch);
        long sentAt = io.now();
        var unused = handle.send(entry).whenComplete((answer, error) -> {
            if (error != null) {
                listener.onFailure(PulsarErrors.translate(error));
            } else {
                onAnswer(batch, answer, io.now() - sentAt);
            }
        });
    }

    /** An error is no failure: while the batch is on its way to the disk, the broker drops the fence with an error. */
    private void sendFence(ProducerBatch previous, long publishTime) {
        var unused = handle.send(Fence.after(previous.lastPosition, publishTime))
                .thenAccept(answer -> {
                    if (answer == Answer.STORED) {
                        giveUpName();
                    }
                });
    }

    private void onAnswer(ProducerBatch batch, Answer answer, long latencyMillis) {
        batch.answer = answer;
        hasStored |= answer == Answer.STORED;
        if (batch.hasExpectedAnswer()) {
            sizes.onAccepted(batch.bytes(), latencyMillis);
        } else {
            listener.onFailure(
                    answer == Answer.TOO_LARGE
                            ? null
                            : new UpstreamException(
                                    Scope.TOPIC_UNAVAILABLE,
                                    answer == Answer.CORRUPT
                                            ? "the broker receives damaged messages"
                                            : "the broker's de-duplication contradicts its own last sequence id"));
        }
        while (!inFlight.isEmpty() && inFlight.element().hasExpectedAnswer()) {
            ProducerBatch stored = inFlight.remove();
            stored.confirmed = true;
            if (largestInFlight.peekFirst() == stored) {
                largestInFlight.removeFirst();
            }
            listener.onConfirmed(partition, stored.lastPosition);
        }
        listener.onProgress();
    }

    boolean hasStored() {
        return hasStored;
    }

    int largestInFlight() {
        return largestInFlight.isEmpty() ? 0 : largestInFlight.getFirst().bytes();
    }

    /** Returns the oldest batch that has been sent and is not known to be stored. */
    @Nullable
    ProducerBatch firstUnconfirmed() {
        return inFlight.peek();
    }

    /** Returns whether the last sequence id may cover a message that the broker has not stored, and never will. */
    boolean mayHaveGap() {
        boolean refused = false;
        for (ProducerBatch batch : inFlight) {
            boolean answered = batch.answer != null;
            // Whatever has damaged a batch may also have damaged the fence behind it.
            if (batch.answer == Answer.CORRUPT
                    || (batch.isProof && answered && !batch.hasExpectedAnswer())
                    || (refused && batch.answer == Answer.STORED)) {
                return true;
            }
            // A proof fails without an answer while the storage is behind, which leaves no gap.
            refused |= !batch.isProof && batch.answer != Answer.STORED;
        }
        return isNameUnusable;
    }

    /** Completes once no more answers can arrive. */
    CompletableFuture<?> close() {
        queued.clear();
        return handle.close();
    }
}
