package dev.sluice.client;

import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.Page;
import dev.sluice.message.internal.WireFormat;
import java.util.ArrayDeque;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Reads a topic's stored messages in order, and follows new ones. The reader reconnects after a restart of the agent.
 * If messages were trimmed before the reader reached them, one read throws {@link SluiceException.Gap}, and the next
 * read continues after the gap. Thread-safe.
 */
public final class Reader implements SluiceClient.Resource {
    private final SluiceClient client;
    private final String topic;
    private final long reconnectTimeoutMillis;
    private final Thread thread = new Thread(this::run, "sluice-reader");
    /** Used only by the reader's thread. */
    private FrameReader stream;

    // Guarded by this. The reader's thread fetches the next page while the caller reads these messages.
    private final Queue<StoredMessage> messages = new ArrayDeque<>();
    private SluiceException.@Nullable Gap gap;
    private @Nullable SluiceException failure;
    private long nextFetchPosition;

    private Reader(SluiceClient client, String topic, String start, long reconnectTimeoutMillis)
            throws SluiceException {
        this.client = client;
        this.topic = topic;
        this.reconnectTimeoutMillis = reconnectTimeoutMillis;
        this.stream = connect(start);
        this.nextFetchPosition = stream.next(WireFormat::decodePage).next();
    }

    static Reader start(SluiceClient client, String topic, String start, long reconnectTimeoutMillis)
            throws SluiceException {
        Reader reader = new Reader(client, topic, start, reconnectTimeoutMillis);
        client.resources.add(reader);
        reader.thread.setDaemon(true);
        reader.thread.start();
        return reader;
    }

    public String getTopic() {
        return topic;
    }

    /** Waits for the next message. */
    public StoredMessage readNext() throws SluiceException {
        return Objects.requireNonNull(readNext(Long.MAX_VALUE, TimeUnit.NANOSECONDS));
    }

    /** Returns the next message, or null if none arrives in time. */
    public synchronized @Nullable StoredMessage readNext(long timeout, TimeUnit unit) throws SluiceException {
        if (!await(unit.toNanos(timeout), Long.MAX_VALUE)) {
            return null;
        }
        SluiceException.Gap missed = gap;
        gap = null;
        StoredMessage message = missed == null ? messages.remove() : null;
        if (messages.isEmpty()) {
            notifyAll();
        }
        if (missed != null) {
            throw missed;
        }
        return message;
    }

    /** Returns whether the agent has a message that this reader has not read yet. */
    public boolean hasMessageAvailable() throws SluiceException {
        if (await(0, Long.MAX_VALUE)) {
            return true;
        }
        long end = Retry.withTimeout(reconnectTimeoutMillis, () -> client.http().call("GET", "/v1/topics/" + topic))
                .number("nextPosition");
        return await(Long.MAX_VALUE, end);
    }

    /**
     * Returns true once there is something to read. Returns false at the timeout, or once all messages before {@code
     * position} have been fetched and read.
     */
    private synchronized boolean await(long nanos, long position) throws SluiceException {
        long start = System.nanoTime();
        try {
            while (gap == null && messages.isEmpty()) {
                long remainingNanos = nanos - (System.nanoTime() - start);
                if (failure != null) {
                    throw failure;
                }
                if (remainingNanos <= 0 || nextFetchPosition >= position) {
                    return false;
                }
                TimeUnit.NANOSECONDS.timedWait(this, remainingNanos);
            }
            return true;
        } catch (InterruptedException e) {
            throw SluiceException.interrupted(e);
        }
    }

    private void run() {
        try {
            while (enqueue(fetch())) {}
        } catch (SluiceException e) {
            fail(e);
        } catch (InterruptedException e) {
            fail(SluiceException.interrupted(e));
        } catch (RuntimeException e) {
            fail(new SluiceException("the reader failed: " + e, e));
        } finally {
            stream.close();
        }
    }

    private Page fetch() throws SluiceException {
        try {
            return stream.next(WireFormat::decodePage);
        } catch (SluiceException.Unreachable e) {
            return Retry.withTimeout(reconnectTimeoutMillis, () -> {
                stream.close();
                stream = connect("from=" + resumePosition());
                return stream.next(WireFormat::decodePage);
            });
        }
    }

    private FrameReader connect(String start) throws SluiceException {
        return new FrameReader(client.http(), "/v1/topics/" + topic + "/messages?follow=true&" + start, null);
    }

    private synchronized long resumePosition() throws SluiceException {
        if (failure != null) {
            throw failure;
        }
        return nextFetchPosition;
    }

    private synchronized boolean enqueue(Page page) throws InterruptedException {
        while (failure == null && (gap != null || !messages.isEmpty())) {
            wait();
        }
        if (failure == null) {
            gap = page.hasGap() ? new SluiceException.Gap(page.gapStart(), page.gapEnd()) : null;
            messages.addAll(page.messages());
            nextFetchPosition = page.next();
            notifyAll();
        }
        return failure == null;
    }

    private synchronized void fail(SluiceException cause) {
        failure = failure == null ? cause : failure;
        notifyAll();
    }

    @Override
    public void close() {
        client.resources.remove(this);
        fail(new SluiceException("the reader is closed", null));
    }
}
