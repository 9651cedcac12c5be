package dev.sluice.server.access;

import dev.sluice.message.internal.text.Text;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jboss.logging.Logger;

/**
 * Logs why a listener refuses clients, because many clients do not show the reason. The rate is limited for each named
 * client, so that one client's retries neither flood the log nor hide another's refusals. Thread-safe.
 */
public final class RefusalLog {
    private static final Logger LOG = Logger.getLogger(RefusalLog.class);
    private static final long PERIOD_NANOS = TimeUnit.MINUTES.toNanos(1);
    private static final int LINES_PER_PERIOD = 10;

    private final String listener;
    private final Map<String, Set<String>> reasonsByClient = new HashMap<>();
    private long periodStartNanos = System.nanoTime();

    /** @param listener the protocol's name, such as "HTTP" */
    public RefusalLog(String listener) {
        this.listener = listener;
    }

    /** Logs the refusal of a peer that has not been identified. */
    public void log(Object peer, String reason) {
        if (isDue("", reason)) {
            warn(peer, reason);
        }
    }

    void log(Client client, Object address, String reason) {
        if (isDue(client.name(), reason)) {
            warn(client.name().isEmpty() ? address : client + " at " + address, reason);
        }
    }

    private synchronized boolean isDue(String client, String reason) {
        if (System.nanoTime() - periodStartNanos > PERIOD_NANOS) {
            periodStartNanos = System.nanoTime();
            reasonsByClient.clear();
        }
        Set<String> logged = reasonsByClient.computeIfAbsent(client, unused -> new HashSet<>());
        return logged.size() < LINES_PER_PERIOD && logged.add(reason);
    }

    private void warn(Object who, String reason) {
        LOG.warnf("The %s listener refused %s: %s", listener, who, Text.printable(reason));
    }
}
