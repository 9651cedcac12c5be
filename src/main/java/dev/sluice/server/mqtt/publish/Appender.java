package dev.sluice.server.mqtt.publish;

import dev.sluice.runtime.Listeners;
import dev.sluice.runtime.MemoryPool;
import dev.sluice.server.RequestMemory;
import dev.sluice.store.disk.StoreFullException;
import dev.sluice.store.disk.TopicLimitException;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * Collects what all connections publish during one turn of the event loop, and submits one request for each topic. It
 * bounds the memory of those requests, for each topic and in all, so that one full topic holds up no other.
 */
final class Appender {
    private static final Logger LOG = Logger.getLogger(Appender.class);

    /** With this many messages, the sync begins while the event loop is still reading from other sockets. */
    private static final int MIN_EARLY_FLUSH_MESSAGES = 48;

    private static final int MAX_EARLY_FLUSH_MESSAGES = 192;

    private final TopicQueue.Parts parts;
    private final MemoryPool.Reservation memory;
    private final long maxBytes;
    private final Map<TopicQueue.Key, TopicQueue> queues = new HashMap<>();
    /** The queues that have an open batch, or may have become empty, since the last flush. */
    private final Set<TopicQueue> changed = new LinkedHashSet<>();

    private final Set<TopicQueue> withWaiters = new LinkedHashSet<>();
    /** Who waits for something that gives no signal: the process's memory, or room for a further topic. */
    private final Set<Runnable> retries = new LinkedHashSet<>();

    private boolean isRetryScheduled;
    private boolean hasLoggedTopicLimit;
    private @Nullable TopicQueue lastAddedTo;
    private @Nullable PendingWrite openStateWrite;
    private boolean isClosed;
    private boolean isFlushScheduled;
    private boolean isWakingWaiters;
    private int unflushedMessages;
    private long bytes;
    private long arrivals;
    private long lastPassingDelete;

    Appender(TopicQueue.Parts parts) {
        this.parts = parts;
        MemoryPool pool = parts.store().memory().requests();
        this.memory = pool.charge(0);
        this.maxBytes = pool.capacity() / 2;
    }

    /** Returns a number for what arrives now, which is higher than that of everything before it. */
    long nextArrival() {
        return ++arrivals;
    }

    boolean hasDeletePassedSince(long arrival) {
        return lastPassingDelete >= arrival;
    }

    /** Returns the arrivals of the retained messages that have been taken, and are not yet stored. */
    LongStream retainedArrivals() {
        return queues.values().stream().flatMapToLong(TopicQueue::retainedArrivals);
    }

    /**
     * Adds a message to the next request of its topic.
     *
     * @param arrival from {@link #nextArrival}
     * @param passesOthers whether it is a delete that need not wait for the topic's earlier messages
     * @param reservation the message's memory, if it has reserved any
     * @param onRoom runs when the message is worth offering again
     * @return null if the message must wait
     * @throws RefusedException if the topic takes no messages
     * @throws InvalidMessageException if this message can never be stored
     */
    @Nullable
    PendingWrite offer(
            MessageConverter.Routed routed,
            long arrival,
            boolean passesOthers,
            @Nullable RequestMemory reservation,
            Runnable onRoom) {
        if (passesOthers) {
            lastPassingDelete = arrivals;
        }
        // A retained message waits for the deletes that the store has refused, which would otherwise remove it later.
        TopicQueue.Key key =
                new TopicQueue.Key(routed.topic(), passesOthers || (routed.retain() && isFull(routed.topic(), true)));
        TopicQueue queue = queues.get(key);
        if (queue == null) {
            queue = new TopicQueue(key, parts, this::onBytesFreed);
            queues.put(key, queue);
        }
        if (!hasRoom(queue) || (!queue.waiters.isEmpty() && !isWakingWaiters)) {
            queue.waiters.add(onRoom);
            withWaiters.add(queue);
            return null;
        }
        if (queue != lastAddedTo) {
            lastAddedTo = queue;
            changed.add(queue);
            scheduleFlush();
        }
        long before = queue.bytes();
        try {
            PendingWrite write = queue.add(routed, arrival, reservation);
            bytes += queue.bytes() - before;
            unflushedMessages++;
            return write;
        } catch (StoreFullException shortOfMemory) {
            retryLater(onRoom);
            return null;
        } catch (TopicLimitException limit) {
            if (!hasLoggedTopicLimit) {
                hasLoggedTopicLimit = true;
                LOG.warnf(
                        "MQTT clients wait with messages for new topics, such as %s: %s",
                        queue.topic, limit.getMessage());
            }
            retryLater(onRoom);
            return null;
        }
    }

    /** Returns whether the topic's messages wait for room in the store, or soon may. */
    boolean isShortOfRoom(String topic) {
        return parts.store().quota().isLow() || isFull(topic, false);
    }

    private boolean isFull(String topic, boolean isForDeletes) {
        TopicQueue queue = queues.get(new TopicQueue.Key(topic, isForDeletes));
        return queue != null && queue.isFull();
    }

    private void retryLater(Runnable onRoom) {
        retries.add(onRoom);
        if (!isRetryScheduled) {
            isRetryScheduled = true;
            var unused = parts.eventLoop().schedule(this::retry, 1, TimeUnit.SECONDS);
        }
    }

    private void retry() {
        isRetryScheduled = false;
        List<Runnable> due = List.copyOf(retries);
        retries.clear();
        due.forEach(Listeners::runIsolated);
    }

    private void onBytesFreed(TopicQueue queue, long freed) {
        bytes -= freed;
        changed.add(queue);
        scheduleFlush();
    }

    /** The second half of the memory is for the topics that have nothing in flight. */
    private boolean hasRoom(TopicQueue queue) {
        return !isClosed
                && !queue.isFull()
                && (queue.isEmpty() ? bytes < maxBytes : queue.bytes() < maxBytes / 8 && bytes < maxBytes / 2);
    }

    /** Returns the next write that has no messages. */
    PendingWrite stateWrite() {
        if (openStateWrite == null) {
            openStateWrite = new PendingWrite();
            scheduleFlush();
        }
        return openStateWrite;
    }

    /** The event loop runs its tasks once it has read from all sockets that were ready. */
    private void scheduleFlush() {
        if (!isFlushScheduled) {
            isFlushScheduled = true;
            parts.eventLoop().execute(this::flush);
        }
    }

    /** Each sync costs CPU time, so many connections share fewer. Three quarters of them keep the loop busy meanwhile. */
    void afterRead(int connections) {
        if (unflushedMessages
                >= Math.min(MAX_EARLY_FLUSH_MESSAGES, Math.max(MIN_EARLY_FLUSH_MESSAGES, connections / 4))) {
            flush();
        }
        parts.answers().runWaiting();
    }

    void flush() {
        isWakingWaiters = true;
        wakeWaiters();
        isWakingWaiters = false;
        isFlushScheduled = false;
        submitStateWrite();
        for (TopicQueue queue : changed) {
            queue.submitOpenBatch();
            if (queue.isEmpty() && queue.bytes() == 0 && queue.waiters.isEmpty()) {
                queues.remove(queue.key, queue);
            }
        }
        changed.clear();
        lastAddedTo = null;
        unflushedMessages = 0;
        memory.resize(bytes);
    }

    private void wakeWaiters() {
        for (TopicQueue queue : List.copyOf(withWaiters)) {
            while (hasRoom(queue) && !queue.waiters.isEmpty()) {
                Runnable first = queue.waiters.iterator().next();
                queue.waiters.remove(first);
                Listeners.runIsolated(first);
            }
            if (queue.waiters.isEmpty()) {
                withWaiters.remove(queue);
                changed.add(queue);
            }
        }
    }

    /** Forgets a waiter, so that a topic that stays full does not keep closed connections in memory. */
    void cancel(Runnable onRoom) {
        withWaiters.forEach(queue -> queue.waiters.remove(onRoom));
        retries.remove(onRoom);
    }

    void close() {
        flush();
        isClosed = true;
        queues.values().forEach(TopicQueue::close);
    }

    long countWaitingAtQos0() {
        return queues.values().stream()
                .mapToLong(TopicQueue::countWaitingAtQos0)
                .sum();
    }

    private void submitStateWrite() {
        PendingWrite write = openStateWrite;
        openStateWrite = null;
        if (write != null) {
            var unused = parts.store()
                    .update(write::applyChanges)
                    .whenCompleteAsync(
                            (done, error) ->
                                    write.finish(error == null ? PendingWrite.State.STORED : PendingWrite.State.FAILED),
                            parts.answers());
        }
    }
}
