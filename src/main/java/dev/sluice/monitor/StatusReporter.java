package dev.sluice.monitor;

import dev.sluice.runtime.Registration;
import dev.sluice.runtime.Threads;
import dev.sluice.runtime.Throwables;
import dev.sluice.store.disk.StoreException;
import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.Connectors;
import dev.sluice.upstream.RetryTimer;
import dev.sluice.upstream.StatusPublisher;
import dev.sluice.upstream.UpstreamException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * The thread that publishes the agent's status to one cluster. Each report is built just before it is sent, and is
 * never stored or queued. So reports bypass any backlog, are always current, and continue while the store is full or
 * has failed.
 */
final class StatusReporter implements AutoCloseable {
    private static final Logger LOG = Logger.getLogger(StatusReporter.class);

    /**
     * Retry at least this often. With a long report interval, a link that is rarely up would otherwise always be
     * missed.
     */
    private static final long MAX_RETRY_MILLIS = TimeUnit.SECONDS.toMillis(30);

    /** An attempt connects to a bootstrap server and to the topic's leader, and may send a whole report in vain. */
    private static final int CONNECTIONS_PER_ATTEMPT = 3;

    private final ClusterContext context;
    private final Semaphore retryRequests = new Semaphore(0);

    private final Supplier<byte[]> report;
    private final Thread thread = Threads.vital("sluice-reporter", unused -> run());
    private volatile @Nullable String error;
    private volatile boolean stopped;

    // Owned by the thread.
    private final RetryTimer retry = new RetryTimer(MAX_RETRY_MILLIS, CONNECTIONS_PER_ATTEMPT);
    private @Nullable StatusPublisher publisher;
    private boolean paused;

    StatusReporter(ClusterContext context, Supplier<byte[]> report) {
        this.context = context;

        this.report = report;
    }

    ClusterContext context() {
        return context;
    }

    void start() {
        thread.start();
    }

    /** Returns why the last report was not delivered, or null if it was. */
    @Nullable
    String error() {
        return error;
    }

    private void run() {
        long intervalMillis = context.settings().statusIntervalMillis();
        Registration registration = context.onRetryNow(retryRequests::release);
        try (registration) {
            while (!stopped) {
                retryRequests.drainPermits();
                if (publish()) {
                    Thread.sleep(intervalMillis);
                } else {
                    disconnect();
                    long backoffMillis = retry.isFailing() ? retry.retryAt() - now() : 0;
                    long delayMillis = Math.max(Math.min(intervalMillis, MAX_RETRY_MILLIS), backoffMillis);
                    var unused = retryRequests.tryAcquire(delayMillis, TimeUnit.MILLISECONDS);
                }
            }
        } catch (InterruptedException stopping) {
            // Interrupted by close().
        } finally {
            disconnect();
        }
    }

    private boolean publish() throws InterruptedException {
        try {
            if (isPaused()) {
                return false;
            }
            StatusPublisher open = publisher != null
                    ? publisher
                    : Connectors.forCluster(context.settings()).openStatusPublisher(context);
            publisher = open;
            open.publish(report.get());
            retry.succeeded();
            error = null;
            return true;
        } catch (TimeoutException | RuntimeException | OutOfMemoryError e) {
            String reason =
                    e instanceof TimeoutException ? "no answer within the request timeout" : Throwables.rootMessage(e);
            if (error == null && !stopped) {
                LOG.warnf("The status cannot be published to cluster %s: %s", context.settings(), reason);
            }
            error = reason;
            retry.failed(UpstreamException.scopeOf(e), now(), ThreadLocalRandom.current());
            return false;
        }
    }

    private long now() {
        return context.now().elapsed();
    }

    /**
     * Falls back to the last known value: the store is unreadable while it is being reopened, and reports matter most
     * then.
     */
    private boolean isPaused() {
        try {
            paused = context.isPaused();
        } catch (StoreException e) {
            LOG.debug("The pause cannot be read, and stays as it was", e);
        }
        return paused;
    }

    private void disconnect() {
        if (publisher != null) {
            publisher.close();
            publisher = null;
        }
    }

    @Override
    public void close() {
        stopped = true;
        thread.interrupt();
    }
}
