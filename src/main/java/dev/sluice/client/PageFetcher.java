package dev.sluice.client;

import dev.sluice.message.internal.Page;
import java.util.List;

/** The thread that fills a {@link ReceiverQueue}, and reconnects, until the queue is closed or has another fetcher. */
final class PageFetcher {
    /** Opens the read again, after the connection was lost. */
    interface Reconnect {
        /** Connects, given the last page that was put into the queue. */
        PageStream after(Page fetched) throws SluiceException;
    }

    /** Keeps an agent that accepts each connection and then fails from being asked again at once. */
    private static final long FRUITLESS_PAUSE_MILLIS = 100;

    private final ReceiverQueue queue;
    private final long generation;
    private final Reconnect reconnect;
    private final long timeoutMillis;

    /** Empties the queue, and stops its previous fetcher. */
    PageFetcher(ReceiverQueue queue, Reconnect reconnect, long timeoutMillis) {
        this.queue = queue;
        this.generation = queue.clear();
        this.reconnect = reconnect;
        this.timeoutMillis = timeoutMillis;
    }

    /** Starts with a read that is open. */
    void start(PageStream stream) throws SluiceException {
        putFirst(stream);
        if (!tryStart(() -> stream)) {
            stream.close();
        }
    }

    /** Starts as after a lost connection. */
    void startByReconnecting() {
        var unused = tryStart(() -> connectAfter(new Page(0, 0, 0, List.of())));
    }

    /** Makes the reads fail if the thread does not start. */
    private boolean tryStart(AgentCall<PageStream> first) {
        SluiceException failure = Futures.tryStart(Futures.newThread("sluice-reader"), () -> run(first));
        if (failure != null) {
            queue.fail(generation, failure);
        }
        return failure == null;
    }

    private void run(AgentCall<PageStream> first) {
        try {
            PageStream stream = first.run();
            while (true) {
                stream = connectAfter(fetchUntilLost(stream));
            }
        } catch (SluiceException e) {
            queue.fail(generation, e);
        } catch (RuntimeException | OutOfMemoryError e) {
            queue.fail(generation, new SluiceException("reading failed: " + e, e));
        }
    }

    /** Returns the last page that it has put into the queue. */
    private Page fetchUntilLost(PageStream stream) throws SluiceException {
        Page last = null;
        try {
            while (true) {
                last = stream.next();
                queue.put(generation, last);
            }
        } catch (SluiceException.Unreachable lost) {
            if (last != null) {
                return last;
            }
            Retry.sleep(FRUITLESS_PAUSE_MILLIS);
            return stream.first();
        } finally {
            stream.close();
        }
    }

    private PageStream connectAfter(Page last) throws SluiceException {
        PageStream stream = Retry.withTimeout(System.nanoTime(), timeoutMillis, PageFetcher::isRetriable, () -> {
            queue.checkCurrent(generation);
            return reconnect.after(last);
        });
        putFirst(stream);
        return stream;
    }

    private void putFirst(PageStream stream) throws SluiceException {
        try {
            queue.putFirst(generation, stream);
        } catch (SluiceException e) {
            stream.close();
            throw e;
        }
    }

    /** A consumer that has lost its subscription to another one waits to get it back, as in Pulsar. */
    private static boolean isRetriable(SluiceException error) {
        return Retry.isRetriable(error) || error instanceof SluiceException.ConsumerBusy;
    }
}
