package dev.sluice.forward;

import dev.sluice.config.ClusterSettings;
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

    /** Time for the sender to take up a stored pause, and for the first report to tell of its first try. */
    private static final long FIRST_REPORT_MILLIS = 2_000;

    /** With a long interval, a link that is seldom up would otherwise always be missed. */
    private static final long MAX_RETRY_MILLIS = TimeUnit.SECONDS.toMillis(30);

    private final Uplink uplink;
    private final Condition condition;
    private final Outlet.Opener opener;
    private final Supplier<byte[]> report;
    private final Thread thread = new Thread(this::run, "sluice-reporter");
    private volatile @Nullable String error;
    private volatile boolean stopped;

    // Owned by the thread.
    private @Nullable Outlet outlet;

    private Reporter(Uplink uplink, Condition condition, Outlet.Opener opener, Supplier<byte[]> report) {
        this.uplink = uplink;
        this.condition = condition;
        this.opener = opener;
        this.report = report;
        thread.setDaemon(true);
    }

    /** One for each cluster that has a status topic, by the cluster's name. */
    public static Map<String, Reporter> forEach(
            Uplinks uplinks, Forwarder forwarder, Outlet.Opener opener, Supplier<byte[]> report) {
        Map<String, Reporter> reporters = new TreeMap<>();
        for (Uplink uplink : uplinks.all()) {
            String cluster = uplink.settings().name();
            if (uplink.settings().statusTopic().isPresent()) {
                reporters.put(cluster, new Reporter(uplink, forwarder.condition(cluster), opener, report));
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
            Thread.sleep(FIRST_REPORT_MILLIS);
            while (!stopped) {
                boolean delivered = !condition.state().equals("paused") && publish();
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
