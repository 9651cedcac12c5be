package dev.sluice.client;

import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.LocalId;
import dev.sluice.message.internal.Page;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The fetched messages of a reader or consumer. It holds one page, and the {@link PageFetcher} fetches the next while
 * the program reads that one. Thread-safe.
 */
final class ReceiverQueue {
    private static final long IDLE_THREAD_SECONDS = 10;

    /** Null for a reader. It is called under this object's monitor. */
    private final @Nullable AckTracker acks;

    /** Completes the asynchronous reads, in the order of their calls. */
    private final Executor asyncReads = new ThreadPoolExecutor(
            0,
            1,
            IDLE_THREAD_SECONDS,
            TimeUnit.SECONDS,
            new LinkedBlockingQueue<>(),
            task -> Futures.daemon("sluice-receive", task));

    // Guarded by this.
    private final Deque<StoredMessage> messages = new ArrayDeque<>();
    private SluiceException.@Nullable Gap gap;
    private @Nullable SluiceException failure;
    private boolean closed;
    /** Negative from a {@link #clear} until the next page. */
    private long nextFetchPosition = -1;

    private @Nullable LocalId lastFetched;

    /** Counts the calls of {@link #clear}, so that an earlier fetcher can add nothing. */
    private long generation;
    /** Counts how often the content was dropped, so that nothing is put back among another connection's messages. */
    private long drops;

    ReceiverQueue(@Nullable AckTracker acks) {
        this.acks = acks;
    }

    /** Drops the content, stops the present fetcher, and returns the generation for the next one. */
    synchronized long clear() {
        dropContent();
        failure = closed ? failure : null;
        return ++generation;
    }

    private void dropContent() {
        drops++;
        messages.clear();
        gap = null;
        nextFetchPosition = -1;
        lastFetched = null;
        notifyAll();
    }

    /** Adds the first page of a connection. A consumer gets all unacknowledged messages again, so it drops its own. */
    synchronized void putFirst(long fetcher, PageStream stream) throws SluiceException {
        checkCurrent(fetcher);
        if (acks != null) {
            dropContent();
            acks.onConnected(
                    stream.epoch(), stream.first().last(), stream.first().unknownId() != null);
        }
        put(fetcher, stream.first());
    }

    /** Waits until the previous page has been read, and adds this one. */
    synchronized void put(long fetcher, Page page) throws SluiceException {
        for (checkCurrent(fetcher); gap != null || !messages.isEmpty(); checkCurrent(fetcher)) {
            await(Long.MAX_VALUE);
        }
        if (page.unknownId() != null) {
            gap = new SluiceException.Gap(page.unknownId(), page.next());
        } else if (page.hasGap()) {
            gap = new SluiceException.Gap(page.gapStart(), page.gapEnd());
        }
        messages.addAll(page.messages());
        nextFetchPosition = page.next();
        lastFetched = page.last();
        notifyAll();
    }

    /** Throws if the fetcher of this generation must stop. */
    synchronized void checkCurrent(long fetcher) throws SluiceException {
        if (fetcher != generation || failure != null) {
            throw new SluiceException("the read was closed or replaced", null);
        }
    }

    /** Makes reads fail once the fetched messages have been read. */
    synchronized void fail(long fetcher, SluiceException cause) {
        if (fetcher == generation && failure == null) {
            failure = cause;
            notifyAll();
        }
    }

    synchronized void close(String what) {
        closed = true;
        failure = new SluiceException("the " + what + " is closed", null);
        dropContent();
    }

    /** Returns the next message, or null if none arrives in time. */
    synchronized @Nullable StoredMessage take(long nanos) throws SluiceException {
        if (!awaitContent(nanos, Long.MAX_VALUE)) {
            return null;
        }
        SluiceException.Gap missed = gap;
        gap = null;
        StoredMessage message = missed == null ? messages.remove() : null;
        if (messages.isEmpty()) {
            notifyAll();
        }
        if (message == null) {
            throw Objects.requireNonNull(missed);
        }
        if (acks != null) {
            acks.onDelivered(message.getRunId(), message.getPosition());
        }
        return message;
    }

    /**
     * A message or a gap that the future does not get, because it was cancelled or has timed out, stays in the queue.
     */
    <M> CompletableFuture<M> takeAsync(Function<StoredMessage, M> convert) {
        CompletableFuture<M> result = new CompletableFuture<>();
        Futures.startOrFail(asyncReads, result, () -> complete(result, convert));
        return result;
    }

    private <M> void complete(CompletableFuture<M> result, Function<StoredMessage, M> convert) {
        long takenIn = -1;
        try {
            StoredMessage message;
            synchronized (this) {
                // The wait is short, so that cancelled futures do not pile up behind this one on a quiet topic.
                while (!result.isDone() && !awaitContent(TimeUnit.SECONDS.toNanos(1), Long.MAX_VALUE)) {}
                if (result.isDone()) {
                    return;
                }
                takenIn = drops;
                message = Objects.requireNonNull(take(0));
            }
            // The future's callbacks run here, and so must not run under the monitor.
            if (!result.complete(convert.apply(message))) {
                putBack(takenIn, () -> messages.addFirst(message));
            }
        } catch (SluiceException e) {
            if (!result.completeExceptionally(e) && e instanceof SluiceException.Gap missed) {
                putBack(takenIn, () -> gap = missed);
            }
        }
    }

    private synchronized void putBack(long takenIn, Runnable undo) {
        if (takenIn == drops) {
            undo.run();
            notifyAll();
        }
    }

    /** Returns whether there is something to read before the topic's end, which is asked for only if need be. */
    boolean hasAvailable(AgentCall<Long> topicEnd) throws SluiceException {
        return awaitContent(0, Long.MAX_VALUE) || awaitContent(Long.MAX_VALUE, topicEnd.run());
    }

    /**
     * Returns true once there is something to read. Returns false at the timeout, or once all messages before {@code
     * position} have been fetched and read.
     */
    private synchronized boolean awaitContent(long nanos, long position) throws SluiceException {
        if (hasContent()) {
            return true;
        }
        long start = System.nanoTime();
        do {
            if (failure != null) {
                throw failure;
            }
            long remainingNanos = nanos - (System.nanoTime() - start);
            if (remainingNanos <= 0 || nextFetchPosition >= position) {
                return false;
            }
            await(remainingNanos);
        } while (!hasContent());
        return true;
    }

    /** Skips the messages that a consumer gets again although its program has acknowledged them. */
    private boolean hasContent() {
        if (acks == null || gap != null) {
            return gap != null || !messages.isEmpty();
        }
        while (!messages.isEmpty()
                && acks.skipIfAcknowledged(
                        messages.element().getRunId(), messages.element().getPosition())) {
            messages.remove();
            notifyAll();
        }
        if (messages.isEmpty() && nextFetchPosition >= 0) {
            acks.onCaughtUp(lastFetched);
        }
        return !messages.isEmpty();
    }

    private void await(long nanos) throws SluiceException {
        try {
            TimeUnit.NANOSECONDS.timedWait(this, nanos);
        } catch (InterruptedException e) {
            throw SluiceException.interrupted(e);
        }
    }
}
