package dev.sluice.upstream.budget;

import dev.sluice.config.ClusterSettings;
import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.store.log.StoreClock;
import java.util.function.LongSupplier;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * One cluster's monthly budget. The usage is counted even if there is no budget, so that one which is set in the middle
 * of a month applies to that whole month. Thread-safe.
 */
public final class MonthlyBudget {
    private static final Logger LOG = Logger.getLogger(MonthlyBudget.class);

    private static final int WARNING_PERCENT = 80;

    /** Why forwarding and mirrors wait. */
    public static final String SPENT = "the cluster's monthly-budget is spent";

    private enum Level {
        AMPLE,
        LOW,
        SPENT
    }

    private final StoreClock clock;
    private final LongSupplier totalBytes;
    private final MonthlyUsage usage;
    private volatile ClusterSettings cluster;

    // As of the last update.
    private long elapsed;
    private long usedBytes;
    private Level level = Level.AMPLE;

    private long levelChanges;

    /**
     * @param totalBytes all bytes that were ever sent to the cluster or received from it
     * @param saved what {@link #write} has written, or nothing
     */
    public MonthlyBudget(ClusterSettings cluster, StoreClock clock, LongSupplier totalBytes, ByteReader saved) {
        this.cluster = cluster;
        this.clock = clock;
        this.totalBytes = totalBytes;
        this.usage = saved.hasMore()
                ? new MonthlyUsage(cluster.budgetRenewalDay(), saved)
                : new MonthlyUsage(cluster.budgetRenewalDay(), clock.now().elapsed(), totalBytes.getAsLong());
    }

    /** Returns what is left in this month, or {@link Long#MAX_VALUE} if the cluster has no budget. */
    public synchronized long bytesLeft() {
        update();
        return isSet() ? Math.max(0, maxBytes() - usedBytes) : Long.MAX_VALUE;
    }

    /** Returns null if the cluster has no budget. */
    public synchronized @Nullable BudgetStatus status() {
        update();
        return isSet() ? new BudgetStatus(maxBytes(), usedBytes, usage.millisLeft(elapsed), warning()) : null;
    }

    public boolean isSet() {
        return maxBytes() > 0;
    }

    public long maxBytes() {
        return cluster.monthlyBudgetBytes();
    }

    /** Applies a changed limit or renewal day to the present month, whose usage is kept. */
    public synchronized void reconfigure(ClusterSettings changed) {
        update();
        cluster = changed;
        usage.setFirstDay(changed.budgetRenewalDay(), elapsed);
    }

    /** Returns a number that grows whenever the state should be saved without waiting for more traffic. */
    public synchronized long changeCount() {
        update();
        return isSet() ? usage.changeCount() + levelChanges : 0;
    }

    public synchronized void write(ByteWriter out) {
        update();
        usage.write(out, elapsed);
    }

    private void update() {
        StoreClock.Reading now = clock.now();
        long total = totalBytes.getAsLong();
        usage.update(now, total);
        elapsed = now.elapsed();
        usedBytes = usage.usedBytes(total);
        Level reached = percentUsed() >= 100 ? Level.SPENT : percentUsed() >= WARNING_PERCENT ? Level.LOW : Level.AMPLE;
        if (reached != level) {
            level = reached;
            levelChanges++;
            if (level == Level.AMPLE) {
                LOG.infof("Cluster %s: the monthly-budget has been renewed or raised", cluster);
            } else {
                LOG.warnf("Cluster %s: %s", cluster, warning());
            }
        }
    }

    private long percentUsed() {
        return isSet() ? 100 * usedBytes / maxBytes() : 0;
    }

    private @Nullable String warning() {
        return switch (level) {
            case AMPLE -> null;
            case LOW -> percentUsed() + "% of the monthly-budget is used";
            case SPENT ->
                SPENT + "; until it renews, only topics with a priority above 0 and status reports are sent,"
                        + " and other messages are kept";
        };
    }
}
