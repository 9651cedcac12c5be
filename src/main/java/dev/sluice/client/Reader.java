package dev.sluice.client;

import dev.sluice.message.Page;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.Wire;
import java.util.ArrayDeque;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Reads a topic's stored messages in order, and follows new ones. It rides out a restart of the agent. If messages were
 * trimmed before it got to them, one read throws {@link SluiceException.Gap}, and the next goes on. Thread-safe.
 */
public final class Reader implements SluiceClient.Part {
    private final SluiceClient client;
    private final String topic;
    private final long reconnectMillis;
    private final Thread thread = new Thread(this::run, "sluice-reader");
    /** Owned by the thread. */
    private Frames stream;

    // Guarded by this. The thread fetches the next page while these are read.
    private final Queue<StoredMessage> messages = new ArrayDeque<>();
    private SluiceException.@Nullable Gap gap;
    private @Nullable SluiceException failure;
    private long fetchedTo;

    private Reader(SluiceClient client, String topic, String from, long reconnectMillis) throws SluiceException {
        this.client = client;
        this.topic = topic;
        this.reconnectMillis = reconnectMillis;
        this.stream = connect(from);
        this.fetchedTo = stream.next(Wire::decodePage).next();
    }

    static Reader start(SluiceClient client, String topic, String from, long reconnectMillis) throws SluiceException {
        Reader reader = new Reader(client, topic, from, reconnectMillis);
        client.parts.add(reader);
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

    /** The next message, or null if none comes in time. */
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

    /** Whether the agent holds a message that has not been read yet. */
    public boolean hasMessageAvailable() throws SluiceException {
        if (await(0, Long.MAX_VALUE)) {
            return true;
        }
        long end = AgentHttp.retrying(
                        System.nanoTime(), reconnectMillis, () -> client.http().call("GET", "/v1/topics/" + topic))
                .number("nextPosition");
        return await(Long.MAX_VALUE, end);
    }

    /** Waits until there is something to read, the time is up, or all before the position is fetched. */
    private synchronized boolean await(long nanos, long position) throws SluiceException {
        long start = System.nanoTime();
        try {
            while (gap == null && messages.isEmpty()) {
                long left = nanos - (System.nanoTime() - start);
                if (failure != null) {
                    throw failure;
                }
                if (left <= 0 || fetchedTo >= position) {
                    return false;
                }
                TimeUnit.NANOSECONDS.timedWait(this, left);
            }
            return true;
        } catch (InterruptedException e) {
            throw SluiceException.interrupted(e);
        }
    }

    private void run() {
        try {
            while (hand(fetch())) {}
        } catch (SluiceException e) {
            end(e);
        } catch (InterruptedException e) {
            end(SluiceException.interrupted(e));
        } catch (RuntimeException e) {
            end(new SluiceException("the reader failed: " + e, e));
        } finally {
            stream.close();
        }
    }

    private Page fetch() throws SluiceException {
        try {
            return stream.next(Wire::decodePage);
        } catch (SluiceException.Unreachable e) {
            return AgentHttp.retrying(System.nanoTime(), reconnectMillis, () -> {
                stream.close();
                stream = connect(Long.toString(resumePosition()));
                return stream.next(Wire::decodePage);
            });
        }
    }

    private Frames connect(String from) throws SluiceException {
        return new Frames(client.http(), "/v1/topics/" + topic + "/messages?follow=true&from=" + from, null);
    }

    private synchronized long resumePosition() throws SluiceException {
        if (failure != null) {
            throw failure;
        }
        return fetchedTo;
    }

    private synchronized boolean hand(Page page) throws InterruptedException {
        while (failure == null && (gap != null || !messages.isEmpty())) {
            wait();
        }
        if (failure == null) {
            gap = page.hasGap() ? new SluiceException.Gap(page.gapStart(), page.gapEnd()) : null;
            messages.addAll(page.messages());
            fetchedTo = page.next();
            notifyAll();
        }
        return failure == null;
    }

    private synchronized void end(SluiceException cause) {
        failure = failure == null ? cause : failure;
        notifyAll();
    }

    @Override
    public void close() {
        client.parts.remove(this);
        end(new SluiceException("the reader is closed", null));
    }
}
