package dev.sluice.server.mqtt.publish;

import dev.sluice.config.LiveSettings;
import dev.sluice.intake.Intake;
import dev.sluice.message.Message;
import dev.sluice.message.internal.MessageCodec;
import dev.sluice.mqtt.MqttCounters;
import dev.sluice.server.RequestMemory;
import dev.sluice.server.mqtt.outbound.Outbound;
import dev.sluice.store.Store;
import dev.sluice.store.disk.RefusedException;
import dev.sluice.store.disk.StoreFullException;
import dev.sluice.store.disk.TopicLimitException;
import dev.sluice.store.log.Commit;
import io.netty.channel.EventLoop;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.ObjLongConsumer;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The batches of one topic that are not yet stored. Several are submitted at a time. Once the store refuses one for
 * lack of room, it also refuses those behind it, and all are submitted again until it takes them. Once a batch has
 * failed, those behind it fail too, or they would overtake the messages that its clients send again.
 */
final class TopicQueue {
    private static final long RETRY_MILLIS = 250;

    /** A batch takes no more messages at this size, and a larger message has a batch of its own. */
    private static final long MAX_BATCH_BYTES = 120 << 10;

    /** About what the objects of a message take, besides its fields. */
    private static final int MESSAGE_OVERHEAD_BYTES = 32;

    /** The parts that the queues of all topics use. */
    record Parts(
            EventLoop eventLoop,
            StoreAnswers answers,
            LiveSettings settings,
            Store store,
            Intake intake,
            Outbound outbound,
            PassedDeletes passedDeletes,
            MqttCounters counters) {}

    /** @param isForDeletes whether the queue has only deletes of retained messages, which may pass the topic's others */
    record Key(String topic, boolean isForDeletes) {}

    final Key key;
    final String topic;

    /** Who waits until the queue takes messages again, in the order of arrival. */
    final Set<Runnable> waiters = new LinkedHashSet<>();

    private final Parts parts;
    private final ObjLongConsumer<TopicQueue> onBytesFreed;
    private final Deque<TopicBatch> sealed = new ArrayDeque<>();
    private @Nullable TopicBatch open;
    private long openLimitBytes;
    private long nextSequence;
    private long bytes;
    private boolean isFull;
    private boolean isRetryScheduled;
    private boolean isClosed;

    /** The sequence of the first batch that the writer thread has neither appended nor refused for good. */
    private volatile long nextToAppend;

    /** The commit that has the latest appended batch, until it is synced. It stays if that commit fails. */
    private volatile @Nullable Commit unsynced;

    /** Set when the batches that are not yet appended must fail, because an earlier one has. */
    private volatile boolean followsFailedWrite;

    TopicQueue(Key key, Parts parts, ObjLongConsumer<TopicQueue> onBytesFreed) {
        this.key = key;
        this.topic = key.topic;
        this.parts = parts;
        this.onBytesFreed = onBytesFreed;
    }

    /** Returns the memory of the batches, without that of large messages, which have reserved their own. */
    long bytes() {
        return bytes;
    }

    /** Returns whether the store is refusing this topic's messages for now. */
    boolean isFull() {
        return isFull;
    }

    boolean isEmpty() {
        return open == null && sealed.isEmpty();
    }

    void close() {
        isClosed = true;
    }

    LongStream retainedArrivals() {
        return Stream.concat(sealed.stream(), Stream.ofNullable(open))
                .flatMap(batch -> batch.retained.stream())
                .mapToLong(TopicBatch.Retained::arrival);
    }

    long countWaitingAtQos0() {
        return sealed.stream()
                .filter(batch -> batch.sequence >= nextToAppend)
                .mapToLong(batch -> batch.write.unacknowledged)
                .sum();
    }

    /** Adds a message, or throws if it is refused. The returned write may be added to until the next call. */
    PendingWrite add(MessageConverter.Routed routed, long arrival, @Nullable RequestMemory memory) {
        long messageBytes = MessageCodec.variableBytes(routed.message()) + MESSAGE_OVERHEAD_BYTES;
        if (open != null && open.rawBytes() + messageBytes > openLimitBytes) {
            submitOpenBatch();
        }
        TopicBatch batch = open;
        if (batch == null) {
            parts.store.admission().checkRoomForTopic(topic);
            openLimitBytes = batchLimitBytes();
            // One read may have messages for thousands of topics, so only a busy topic starts with a large buffer.
            long expectedBytes =
                    messageBytes + (sealed.isEmpty() ? 0 : sealed.getLast().rawBytes());
            batch = new TopicBatch(
                    nextSequence, parts.intake.begin(topic, (int) Math.min(expectedBytes, openLimitBytes)));
        }
        long before = open == null ? 0 : batch.unreservedBytes();
        batch.add(routed, arrival, messageBytes, messageBytes > MAX_BATCH_BYTES ? memory : null);
        open = batch;
        bytes += batch.unreservedBytes() - before;
        return batch.write;
    }

    /** A batch must be much smaller than the topic and the store, because it is stored or refused as a whole. */
    private long batchLimitBytes() {
        long topicBytes = parts.settings.get().topic(topic).maxBytes();
        return Math.min(
                MAX_BATCH_BYTES, Math.min(topicBytes / 8, parts.store.quota().quotaBytes() / 32));
    }

    void submitOpenBatch() {
        TopicBatch batch = open;
        if (batch == null) {
            return;
        }
        open = null;
        try {
            batch.seal();
        } catch (RuntimeException | OutOfMemoryError e) {
            // The batch is still submitted, so that it fails in its turn.
            followsFailedWrite = true;
        }
        nextSequence++;
        sealed.add(batch);
        submit(batch);
    }

    private void submit(TopicBatch batch) {
        batch.isWaitingForRoom = false;
        var unused = parts.store
                .accept(topic, commit -> append(commit, batch))
                .whenCompleteAsync((stored, error) -> onAnswer(batch, error), parts.answers);
        if (batch.unreservedBytes() == 0) {
            // The answer may wait for a table, which may need the memory that this large message has reserved.
            var unusedRelease = parts.intake.whenWritten(topic).thenRun(() -> {
                if (nextToAppend > batch.sequence) {
                    batch.releaseMemory();
                }
            });
        }
    }

    /** Runs on the writer thread. */
    private boolean append(Commit commit, TopicBatch batch) {
        if (batch.sequence != nextToAppend) {
            throw new RefusedException("an earlier batch waits for room");
        }
        if (followsFailedWrite || (unsynced != null && unsynced != commit)) {
            followsFailedWrite = true;
            throw new RefusedException("an earlier batch has failed");
        }
        List<Message> retained = batch.retained.isEmpty() ? List.of() : parts.passedDeletes.notDeleted(batch.retained);
        try {
            parts.intake.admit(commit, batch.request(), 0);
            if (!retained.isEmpty()) {
                parts.outbound.admitRetained(commit, topic, retained);
            }
        } catch (RefusedException refusal) {
            if (!(refusal instanceof StoreFullException)) {
                if (!isNeverStorable(batch, refusal)) {
                    followsFailedWrite = true;
                }
                nextToAppend = batch.sequence + 1;
            }
            throw refusal;
        }
        nextToAppend = batch.sequence + 1;
        unsynced = commit;
        commit.afterSync(() -> unsynced = null);
        try {
            write(commit, batch, retained);
        } catch (RuntimeException | OutOfMemoryError e) {
            // Only this batch is rolled back, and the commit goes on.
            followsFailedWrite = true;
            throw e;
        }
        return true;
    }

    private void write(Commit commit, TopicBatch batch, List<Message> retained) {
        parts.intake.append(commit, batch.request());
        if (!retained.isEmpty()) {
            parts.outbound.retain(commit, topic, retained);
        }
        if (key.isForDeletes) {
            parts.passedDeletes.addAll(batch.retained);
        }
        batch.write.applyChanges(commit);
    }

    private void onAnswer(TopicBatch batch, @Nullable Throwable error) {
        if (batch.sequence >= nextToAppend) {
            batch.isWaitingForRoom = true;
            isFull = true;
            batch.write.onStoreFull();
            scheduleRetry();
        } else if (error == null) {
            parts.counters.stored(batch.count());
            finish(batch, PendingWrite.State.STORED, null);
        } else if (isNeverStorable(batch, error)) {
            finish(batch, PendingWrite.State.REFUSED, Refusal.tooLarge(String.valueOf(error.getMessage())));
        } else {
            // The write has failed, another topic has just taken the last place, or a reload has lowered a limit below
            // the batch. The clients must send it again.
            fail(batch);
        }
    }

    private static boolean isNeverStorable(TopicBatch batch, Throwable error) {
        return error instanceof RefusedException && !(error instanceof TopicLimitException) && batch.count() == 1;
    }

    private void scheduleRetry() {
        if (!isRetryScheduled) {
            isRetryScheduled = true;
            var unused = parts.eventLoop.schedule(this::retry, RETRY_MILLIS, TimeUnit.MILLISECONDS);
        }
    }

    private void retry() {
        isRetryScheduled = false;
        if (isClosed) {
            return;
        }
        List<TopicBatch> waiting =
                sealed.stream().filter(batch -> batch.isWaitingForRoom).toList();
        if (waiting.size() < sealed.size()
                || (!followsFailedWrite && waiting.stream().noneMatch(TopicBatch::isMemoryWanted))) {
            waiting.forEach(this::submit);
            return;
        }
        // A write has failed, or a large message must give way.
        nextToAppend = nextSequence;
        waiting.forEach(this::fail);
    }

    /** The open batch fails here, because the writer thread will not see it before the failure is forgotten. */
    private void fail(TopicBatch batch) {
        TopicBatch behind = open;
        open = null;
        finish(batch, PendingWrite.State.FAILED, null);
        if (behind != null) {
            finish(behind, PendingWrite.State.FAILED, null);
        }
    }

    private void finish(TopicBatch batch, PendingWrite.State outcome, @Nullable Refusal refusal) {
        sealed.remove(batch);
        if (sealed.isEmpty()) {
            unsynced = null;
            followsFailedWrite = false;
        }
        isFull = isFull && sealed.stream().anyMatch(other -> other.isWaitingForRoom);
        bytes -= batch.unreservedBytes();
        batch.releaseMemory();
        onBytesFreed.accept(this, batch.unreservedBytes());
        if (refusal != null) {
            batch.write.refuse(refusal);
        } else {
            batch.write.finish(outcome);
        }
    }
}
