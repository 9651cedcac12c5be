package dev.sluice.client;

import dev.sluice.message.ByteWriter;
import dev.sluice.message.Company;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Message;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * Sends messages to one topic, in the order of the calls, and each once, also across a restart of the agent.
 * Thread-safe.
 *
 * <p>One request is in flight at a time, and later messages join the next, which may wait briefly for {@link Company}.
 * Futures complete on the producer's own thread, where nothing may wait for this producer.
 */
public final class Producer implements SluiceClient.Part {
    private final SluiceClient client;
    private final ProducerBuilder.Options options;
    private final long markAtStart;
    private final Courier courier;
    private final @Nullable Sealer sealer;
    private final Thread thread = new Thread(this::run, "sluice-producer");

    private final ReentrantLock lock = new ReentrantLock();
    private final Condition hasWork = lock.newCondition();
    private final Condition settled = lock.newCondition();
    private final Deque<PendingBatch> waiting = new ArrayDeque<>();
    private final Deque<ByteWriter> spareBuffers = new ArrayDeque<>();
    private final Company company = new Company();
    private long takenAt;
    private long pendingBytes;
    private long queuedMessages;
    private long settledMessages;
    private long lastQueuedId = Message.UNSET;
    private @Nullable SluiceException unreportedFailure;
    private @Nullable SluiceException stoppedBy;
    private boolean closed;

    private Producer(SluiceClient client, ProducerBuilder.Options options, long mark, @Nullable Sealer sealer) {
        this.sealer = sealer;
        this.client = client;
        this.options = options;
        this.markAtStart = mark;
        this.courier = new Courier(client.http(), options, mark, this::expectCompany);
    }

    static Producer start(SluiceClient client, ProducerBuilder.Options options, long mark, @Nullable Sealer sealer) {
        Producer producer = new Producer(client, options, mark, sealer);
        client.parts.add(producer);
        producer.thread.setDaemon(true);
        producer.thread.start();
        return producer;
    }

    public String getTopic() {
        return options.topic();
    }

    public @Nullable String getProducerName() {
        return options.name();
    }

    /** The highest sequence id that is stored, also from before this program started, or -1. */
    public long getLastSequenceId() {
        return courier.lastSequenceId();
    }

    public TypedMessageBuilder newMessage() {
        return new TypedMessageBuilder(this);
    }

    public MessageId send(byte[] value) throws SluiceException {
        return newMessage().value(value).send();
    }

    public MessageId send(String value) throws SluiceException {
        return newMessage().value(value).send();
    }

    /** Returns once the message is synced to the agent's disk. */
    public MessageId send(Message message) throws SluiceException {
        checkNotOwnThread();
        return Background.await(queue(message, true));
    }

    public CompletableFuture<MessageId> sendAsync(byte[] value) {
        return newMessage().value(value).sendAsync();
    }

    public CompletableFuture<MessageId> sendAsync(String value) {
        return newMessage().value(value).sendAsync();
    }

    /**
     * Encodes the message, so that its buffer is free again on return. Blocks while the producer's buffer is full. A
     * named producer gives a message without a sequence id the next one.
     *
     * @throws InvalidMessageException if its sequence id is not above the last that this producer was given
     */
    public CompletableFuture<MessageId> sendAsync(Message message) {
        return queue(message, false);
    }

    private CompletableFuture<MessageId> queue(Message message, boolean awaited) {
        lock.lock();
        try {
            awaitRoom();
            Message numbered = number(sealer == null ? message : sealer.seal(message));
            PendingBatch batch = batchFor(numbered);
            lastQueuedId = Math.max(lastQueuedId, numbered.getSequenceId());
            pendingBytes -= batch.count() == 0 ? 0 : batch.memoryBytes();
            CompletableFuture<MessageId> result = batch.add(numbered, awaited);
            pendingBytes += batch.memoryBytes();
            queuedMessages++;
            if (company.isComplete(unsettled())) {
                hasWork.signal();
            }
            return result;
        } catch (SluiceException e) {
            remember(closed || awaited ? null : e);
            stoppedBy = options.stopsAt(e) ? e : stoppedBy;
            return CompletableFuture.failedFuture(e);
        } finally {
            lock.unlock();
        }
    }

    /**
     * Waits until all that was sent before is settled.
     *
     * @throws SluiceException the first failure of a {@code sendAsync} since the last flush, so that none goes unseen
     */
    public void flush() throws SluiceException {
        checkNotOwnThread();
        lock.lock();
        try {
            long target = queuedMessages;
            while (settledMessages < target) {
                hurry();
                settled.await();
            }
            SluiceException failure = unreportedFailure;
            unreportedFailure = null;
            if (failure != null) {
                throw failure;
            }
        } catch (InterruptedException e) {
            throw SluiceException.interrupted(e);
        } finally {
            lock.unlock();
        }
    }

    /** Takes no more messages, and flushes. */
    @Override
    public void close() throws SluiceException {
        lock.lock();
        try {
            closed = true;
            hasWork.signal();
            settled.signalAll();
        } finally {
            lock.unlock();
        }
        client.parts.remove(this);
        flush();
    }

    private void awaitRoom() throws SluiceException {
        long left =
                Thread.currentThread().equals(thread) ? 0 : TimeUnit.MILLISECONDS.toNanos(options.blockTimeoutMillis());
        while (true) {
            SluiceException stop = stoppedBy != null ? stoppedBy : courier.stoppedBy();
            if (stop != null || closed) {
                throw stop != null ? stop : new SluiceException("the producer is closed", null);
            }
            if (pendingBytes < Math.max(1, options.maxPendingBytes())) {
                return;
            }
            if (left <= 0) {
                throw new SluiceException.BufferFull(
                        "the producer's buffer of " + options.maxPendingBytes() + " bytes stayed full for "
                                + options.blockTimeoutMillis() + " ms; the agent is away, full or slow");
            }
            hurry();
            try {
                left = settled.awaitNanos(left);
            } catch (InterruptedException e) {
                throw SluiceException.interrupted(e);
            }
        }
    }

    private Message number(Message message) {
        long id = message.getSequenceId();
        if (id != Message.UNSET && id <= lastQueuedId) {
            throw new InvalidMessageException("sequenceId", "must rise, but " + id + " follows " + lastQueuedId);
        }
        if (options.name() == null) {
            return message.getProducerName() == null ? message : message.from(null, id);
        }
        return message.from(options.name(), id != Message.UNSET ? id : Math.max(lastQueuedId, markAtStart) + 1);
    }

    private PendingBatch batchFor(Message message) {
        PendingBatch last = waiting.peekLast();
        // Ids up to the mark will be refused or found to be duplicates, and must not take new ones with them.
        boolean crossesMark = lastQueuedId <= markAtStart && message.getSequenceId() > markAtStart;
        if (last != null && last.takes(message) && !crossesMark) {
            return last;
        }
        PendingBatch fresh = new PendingBatch(spareBuffers.isEmpty() ? new ByteWriter() : spareBuffers.pop());
        waiting.add(fresh);
        hasWork.signal();
        return fresh;
    }

    private void run() {
        for (PendingBatch batch = take(); batch != null; batch = take()) {
            courier.deliver(batch, 0, batch.count());
            lock.lock();
            try {
                pendingBytes -= batch.memoryBytes();
                settledMessages += batch.count();
                remember(batch.unseenFailure());
                spareBuffers.push(batch.recycle());
                settled.signalAll();
            } finally {
                lock.unlock();
            }
        }
    }

    private @Nullable PendingBatch take() {
        lock.lock();
        try {
            while (waiting.isEmpty() && !closed) {
                hasWork.awaitUninterruptibly();
            }
            awaitCompany();
            takenAt = System.nanoTime();
            return waiting.poll();
        } finally {
            lock.unlock();
        }
    }

    private void expectCompany(int answered) {
        lock.lock();
        try {
            company.served(answered, unsettled(), takenAt, System.nanoTime());
        } finally {
            lock.unlock();
        }
    }

    /** A batch that has another behind it can take no more. */
    private void awaitCompany() {
        try {
            long left = company.patienceNanos(System.nanoTime());
            while (left > 0 && waiting.size() == 1 && !company.isComplete(unsettled())) {
                left = hasWork.awaitNanos(left);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void hurry() {
        company.giveUp();
        hasWork.signal();
    }

    private long unsettled() {
        return queuedMessages - settledMessages;
    }

    private void remember(@Nullable SluiceException failure) {
        if (unreportedFailure == null) {
            unreportedFailure = failure;
        }
    }

    private void checkNotOwnThread() {
        if (Thread.currentThread().equals(thread)) {
            throw new IllegalStateException("a callback cannot wait for its own producer");
        }
    }
}
