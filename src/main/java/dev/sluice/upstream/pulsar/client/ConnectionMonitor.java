package dev.sluice.upstream.pulsar.client;

import dev.sluice.upstream.ResponseTimeout;
import dev.sluice.upstream.UpstreamException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongConsumer;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Judges a client's connections by their progress, and keeps them alive. Confined to the I/O thread.
 *
 * <p>A broker enforces a rate limit by not reading from the connection, which looks just like a dead link. A second
 * connection to the same broker tells the two apart: if it is older than the silence and still answers, the link is
 * alive. A newer connection would prove nothing, because a router may have forgotten the older ones.
 */
final class ConnectionMonitor {
    /** A broker pings every 30 seconds by default, even on a connection from which it does not read. */
    private static final long MAX_THROTTLED_SILENCE_MILLIS = 65_000;

    /** On a connection that has been throttled before, a silence of this length is taken as throttling again. */
    private static final long THROTTLED_AGAIN_MILLIS = 1_000;

    /** A broker closes a connection on which it receives no command for 30 seconds after its own ping. */
    private static final long MAX_WRITE_PAUSE_MILLIS = 20_000;

    /** More than this is not just pings and receipts. */
    private static final long BULK_BYTES = 1 << 10;

    private static final class Tracked {
        final long openedAt;
        long outstandingBytes;
        long lastKeepAliveAt;
        boolean wasThrottled;

        Tracked(long now) {
            openedAt = lastKeepAliveAt = now;
        }
    }

    private final Map<BrokerConnection, Tracked> connections = new LinkedHashMap<>();
    private final ResponseTimeout timeout;
    private final long pingAfterMillis;
    private final long keepAliveMillis;
    private final LongSupplier clock;
    private final LongConsumer onThrottled;
    private long outstandingBytes;
    private CompletableFuture<?> currentPings = CompletableFuture.completedFuture(null);
    private @Nullable CompletableFuture<?> nextPings;

    /**
     * Creates a monitor without connections.
     *
     * @param keepAliveMillis how long an idle connection may be silent before it is pinged, or 0 for ever
     * @param onThrottled receives the time for which the agent is known to be throttled
     */
    ConnectionMonitor(ResponseTimeout timeout, long keepAliveMillis, LongSupplier clock, LongConsumer onThrottled) {
        this.timeout = timeout;
        this.pingAfterMillis = timeout.millisFor(0) / 2;
        this.keepAliveMillis = keepAliveMillis;
        this.clock = clock;
        this.onThrottled = onThrottled;
    }

    long now() {
        return clock.getAsLong();
    }

    /** Returns how often {@link #check} must be called. */
    long checkIntervalMillis() {
        return Math.min(1_000, pingAfterMillis / 4);
    }

    void add(BrokerConnection connection) {
        connections.put(connection, new Tracked(now()));
    }

    /** Counts an entry as outstanding, and returns the size of all outstanding entries. */
    long onSent(BrokerConnection connection, int bytes) {
        addOutstanding(connection, bytes);
        return outstandingBytes;
    }

    void onAnswered(BrokerConnection connection, int bytes, long bytesAhead, long sentAt) {
        addOutstanding(connection, -bytes);
        timeout.onResponse(bytesAhead, now() - sentAt, connection.progress.takeLongestSilenceMillis());
    }

    void onAbandoned(BrokerConnection connection, int bytes) {
        addOutstanding(connection, -bytes);
    }

    private void addOutstanding(BrokerConnection connection, int bytes) {
        outstandingBytes += bytes;
        Tracked tracked = connections.get(connection);
        if (tracked != null) {
            tracked.outstandingBytes += bytes;
        }
    }

    /** Completes once every connection has answered a ping that was sent after this call, or has ended. */
    CompletableFuture<?> pingAll() {
        if (currentPings.isDone()) {
            return startPings();
        }
        // A thousand waiting topics must not fill a slow link with pings.
        if (nextPings == null) {
            nextPings = currentPings.thenCompose(answered -> startPings());
        }
        return nextPings;
    }

    private CompletableFuture<?> startPings() {
        nextPings = null;
        currentPings = CompletableFuture.allOf(List.copyOf(connections.keySet()).stream()
                .map(BrokerConnection::ping)
                .toArray(CompletableFuture<?>[]::new));
        return currentPings;
    }

    /** Prepares for the end of all connections. */
    void prepareToClose() {
        connections.forEach((connection, tracked) -> {
            connection.progress.stopReading(connection.ctx().channel());
            if (tracked.outstandingBytes > 0) {
                connection.discardUnsentOnClose();
            }
        });
    }

    void check() {
        connections.keySet().removeIf(connection -> !connection.isOpen());
        Map.copyOf(connections).forEach((connection, tracked) -> {
            // The agent cannot expect an answer while it does not read, as when a mirror is busy.
            boolean reading = connection.ctx().channel().config().isAutoRead();
            if (reading && (tracked.outstandingBytes > 0 || connection.awaitsResponse())) {
                checkSilence(connection, tracked);
            } else {
                connection.progress.restartSilence();
            }
            keepAlive(connection, tracked, reading);
        });
    }

    private void checkSilence(BrokerConnection connection, Tracked tracked) {
        long silentSince = connection.progress.silentSince();
        long silenceMillis = now() - silentSince;
        // All connections share the link, so even a ping may be queued behind all outstanding entries.
        long allowedMillis = timeout.millisFor(outstandingBytes);
        boolean sending = tracked.outstandingBytes > 0;
        if (silenceMillis >= pingAfterMillis) {
            pingIfQuiet(connection);
            if (sending) {
                olderConnections(connection, silentSince).forEach(this::pingIfQuiet);
            }
        }
        boolean linkIsAlive = sending
                && silenceMillis >= pingAfterMillis
                && olderConnections(connection, silentSince).stream()
                        .anyMatch(other -> other.progress.lastReadAt() >= silentSince + pingAfterMillis);
        if (silenceMillis >= allowedMillis + (linkIsAlive ? MAX_THROTTLED_SILENCE_MILLIS : 0)) {
            if (sending) {
                timeout.onExpiry();
            }
            connection.abort(UpstreamException.noResponse(connection.address(), allowedMillis));
        } else if (silenceMillis >= allowedMillis
                // The allowed time adapts to a rate limit's regular pauses, which would then never be reported.
                || (linkIsAlive && silenceMillis >= timeout.millisOnSlowestLink(outstandingBytes))
                || (sending && tracked.wasThrottled && silenceMillis >= THROTTLED_AGAIN_MILLIS)) {
            tracked.wasThrottled = true;
            onThrottled.accept(checkIntervalMillis());
        }
    }

    /** Returns the other connections to the same broker that were open at the given time. */
    private List<BrokerConnection> olderConnections(BrokerConnection connection, long time) {
        return connections.entrySet().stream()
                .filter(other -> other.getValue().openedAt <= time)
                .map(Map.Entry::getKey)
                .filter(other -> other != connection && other.isOpen() && other.isSameBrokerAs(connection))
                .toList();
    }

    private void pingIfQuiet(BrokerConnection connection) {
        if (!connection.awaitsPong() && now() - connection.progress.lastReadAt() >= pingAfterMillis) {
            var unused = connection.ping();
        }
    }

    /** The broker's own ping may be queued behind megabytes of messages, so a reader does not wait for that ping. */
    private void keepAlive(BrokerConnection connection, Tracked tracked, boolean reading) {
        SocketProgress progress = connection.progress;
        boolean idle = keepAliveMillis > 0
                && now() - Math.max(progress.lastReadAt(), tracked.lastKeepAliveAt) >= keepAliveMillis;
        boolean behind = (!reading || progress.bytesReadSinceWrite() > BULK_BYTES)
                && now() - progress.lastWriteAt() >= MAX_WRITE_PAUSE_MILLIS;
        if (connection.isLoggedIn() && (idle || behind)) {
            tracked.lastKeepAliveAt = now();
            var unused = connection.ping();
        }
    }
}
