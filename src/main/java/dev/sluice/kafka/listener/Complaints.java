package dev.sluice.kafka.listener;

import dev.sluice.message.Text;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jboss.logging.Logger;

/** Tells the log why clients are refused, since many of them cannot say. A client that retries must not flood it. */
final class Complaints {
    private static final Logger LOG = Logger.getLogger(Complaints.class);
    private static final long PERIOD_NANOS = TimeUnit.MINUTES.toNanos(1);
    private static final int LINES_PER_PERIOD = 10;

    private final Set<String> told = new HashSet<>();
    private long periodStart = System.nanoTime();

    void about(Object client, String reason) {
        if (System.nanoTime() - periodStart > PERIOD_NANOS) {
            periodStart = System.nanoTime();
            told.clear();
        }
        if (told.size() < LINES_PER_PERIOD && told.add(reason)) {
            LOG.warnf("The Kafka listener refused %s: %s", client, Text.printable(reason));
        }
    }
}
