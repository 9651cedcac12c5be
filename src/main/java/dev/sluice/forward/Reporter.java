package dev.sluice.forward;

import dev.sluice.config.ClusterSettings;
import dev.sluice.store.StoreException;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * The thread that publishes the agent's status to one cluster. A report is made when it can be sent, and is never
 * stored or queued. So it passes any backlog, only the newest goes out, and a full or failed store does not stop it.
 */
public final class Reporter implements AutoCloseable {
    private static final Logger LOG = Logger.getLogger(Reporter.class);

    /** With a long interval, a link that is seldom up would otherwise always be missed. */
    private static final long MAX_RETRY_MILLIS = TimeUnit.SECONDS.toMillis(30);

    private final Uplink uplink;
    private final Outlet.Opener opener;
    private final Supplier<byte[]> report;
    private final Thread thread = new Thread(this::run, "sluice-reporter");
    private volatile @Nullable String error;
    private volatile boolean stopped;

    // Owned by the thread.
    private @Nullable Outlet outlet;
    private boolean paused;

    private Reporter(Uplink uplink, Outlet.Opener opener, Supplier<byte[]> report) {
        this.uplink = uplink;
        this.opener = opener;
        this.report = report;
        thread.setDaemon(true);
    }

    /** One for each cluster that has a status topic, by the cluster's name. */
    public static Map<String, Reporter> forEach(Uplinks uplinks, Outlet.Opener opener, Supplier<byte[]> report) {
        Map<String, Reporter> reporters = new TreeMap<>();
        for (Uplink uplink : uplinks.all()) {
            if (uplink.settings().statusTopic().isPresent()) {
                reporters.put(uplink.settings().name(), new Reporter(uplink, opener, report));
            }
        }
        return reporters;
    }

    public void start() {
        thread.start();
    }

    /** Why the last report was not delivered, if that is so. */
    public @Nullable String error() {
        return error;
    }

    private void run() {
        ClusterSettings cluster = uplink.settings();
        try {
            while (!stopped) {
                boolean delivered = publish();
                if (!delivered) {
                    disconnect();
                }
                Thread.sleep(Math.min(cluster.statusIntervalMillis(), delivered ? Long.MAX_VALUE : MAX_RETRY_MILLIS));
            }
        } catch (InterruptedException stopping) {
            // The loop's only other end.
        } finally {
            disconnect();
        }
    }

    private boolean publish() throws InterruptedException {
        try {
            if (isPaused()) {
                return false;
            }
            Outlet open = outlet != null ? outlet : opener.open(uplink);
            outlet = open;
            byte[] bytes = report.get();
            open.publish(bytes);
            uplink.wrote(bytes.length);
            error = null;
            return true;
        } catch (TimeoutException | RuntimeException e) {
            String reason =
                    e instanceof TimeoutException ? "no answer within the request timeout" : Fault.rootMessage(e);
            if (error == null && !stopped) {
                LOG.warnf("The status cannot be published to cluster %s: %s", uplink.settings(), reason);
            }
            error = reason;
            return false;
        }
    }

    /** A store that is being reopened cannot be read, and that is just when a report is wanted. */
    private boolean isPaused() {
        try {
            paused = uplink.isPaused();
        } catch (StoreException e) {
            LOG.debug("The pause cannot be read, and stays as it was", e);
        }
        return paused;
    }

    private void disconnect() {
        if (outlet != null) {
            outlet.close();
            outlet = null;
        }
    }

    @Override
    public void close() {
        stopped = true;
        thread.interrupt();
    }
}
