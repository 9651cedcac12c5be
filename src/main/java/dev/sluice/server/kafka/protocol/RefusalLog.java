package dev.sluice.server.kafka.protocol;

import dev.sluice.message.internal.text.Text;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jboss.logging.Logger;

/**
 * Logs why clients are refused, because many clients do not show the reason. Rate-limited, so that retries cannot flood
 * the log.
 */
public final class RefusalLog {
    private static final Logger LOG = Logger.getLogger(RefusalLog.class);
    private static final long PERIOD_NANOS = TimeUnit.MINUTES.toNanos(1);
    private static final int LINES_PER_PERIOD = 10;

    private final Set<String> loggedReasons = new HashSet<>();
    private long periodStartNanos = System.nanoTime();

    public void log(Object client, String reason) {
        if (System.nanoTime() - periodStartNanos > PERIOD_NANOS) {
            periodStartNanos = System.nanoTime();
            loggedReasons.clear();
        }
        if (loggedReasons.size() < LINES_PER_PERIOD && loggedReasons.add(reason)) {
            LOG.warnf("The Kafka listener refused %s: %s", client, Text.printable(reason));
        }
    }
}
