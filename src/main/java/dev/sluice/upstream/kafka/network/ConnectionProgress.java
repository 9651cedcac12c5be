package dev.sluice.upstream.kafka.network;

import dev.sluice.config.ClusterSettings;
import dev.sluice.runtime.Throwables;
import dev.sluice.upstream.TlsRecords;
import dev.sluice.upstream.Traffic;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.UpstreamException.Scope;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.util.OptionalInt;
import java.util.function.LongSupplier;
import org.apache.kafka.common.network.InvalidReceiveException;
import org.apache.kafka.common.security.auth.SecurityProtocol;
import org.jspecify.annotations.Nullable;

/** What has happened on one connection's socket: when it last made progress, and why it failed. */
final class ConnectionProgress {

    private final Traffic traffic;
    private final LongSupplier clock;
    private long lastProgressAt;
    private long longestSilenceMillis;
    private boolean connected;
    private boolean sendBufferFull;
    private boolean closedByPeer;
    private long bytesReceived;
    private int logins;
    private @Nullable IOException error;
    private OptionalInt refusedFrameSize = OptionalInt.empty();
    /** The limit that an earlier frame has kept to, which shows that the server is a broker. Else 0. */
    private int limitKept;

    ConnectionProgress(Traffic traffic, LongSupplier clock) {
        this.traffic = traffic;
        this.clock = clock;
        this.lastProgressAt = clock.getAsLong();
    }

    void restartSilence() {
        restartSilenceAt(clock.getAsLong());
    }

    /** Starts the silence anew at this time, unless it already starts later. */
    void restartSilenceAt(long time) {
        lastProgressAt = Math.max(lastProgressAt, time);
    }

    /** Shortens the current silence by a time in which this side did no I/O, and so could not have made progress. */
    void discountSilence(long millis) {
        restartSilenceAt(Math.min(clock.getAsLong(), lastProgressAt + millis));
    }

    long silentSince() {
        return lastProgressAt;
    }

    /** Returns the longest silence that has ended since the last call. */
    long takeLongestSilenceMillis() {
        long longest = longestSilenceMillis;
        longestSilenceMillis = 0;
        return longest;
    }

    boolean hasConnected() {
        return connected;
    }

    boolean isClosedByPeer() {
        return closedByPeer;
    }

    /** Returns whether the peer has accepted the connection, and then closed it without sending a byte. */
    boolean wasClosedSilently() {
        return closedByPeer && bytesReceived == 0;
    }

    /** Counts the start of a login, and returns how many there have been. */
    int countLogin() {
        return ++logins;
    }

    void connected() {
        connected = true;
        progress();
    }

    void read(int bytes) {
        closedByPeer |= bytes < 0;
        if (bytes > 0) {
            bytesReceived += bytes;
            traffic.addReceived(bytes);
            progress();
        }
    }

    void closing(SocketChannel socket) {
        traffic.addUnread(socket);
    }

    /** The kernel takes bytes even for a dead link. Only room that has become free in a full buffer shows progress. */
    void written(long bytes, long offered) {
        traffic.addSent(bytes);
        if (sendBufferFull && bytes > 0) {
            progress();
        }
        sendBufferFull = bytes < offered;
    }

    IOException failed(IOException cause) {
        error = error != null ? error : cause;
        closedByPeer |= connected;
        return cause;
    }

    /** Refuses a frame that is too large to be a response, before any memory is allocated for it. */
    void checkFrameSize(int size, int maxSize) {
        if (size < 0 || size > maxSize) {
            refusedFrameSize = OptionalInt.of(size);
            throw new InvalidReceiveException("a frame of " + size + " bytes");
        }
        limitKept = maxSize;
    }

    private void progress() {
        long now = clock.getAsLong();
        longestSilenceMillis = Math.max(longestSilenceMillis, now - lastProgressAt);
        restartSilenceAt(now);
    }

    /**
     * Explains why the connection has ended.
     *
     * @param answered whether the broker had answered a request other than those that set up the connection
     * @param awaitsMetadata whether the oldest unanswered request is for metadata
     */
    UpstreamException explain(
            BrokerAddress broker,
            ClusterSettings cluster,
            SecurityProtocol protocol,
            boolean answered,
            boolean awaitsMetadata) {
        boolean tls = protocol == SecurityProtocol.SSL || protocol == SecurityProtocol.SASL_SSL;
        if (refusedFrameSize.isPresent()) {
            int size = refusedFrameSize.getAsInt();
            if (!tls && TlsRecords.isRecordStart(size >>> 16)) {
                return new UpstreamException(
                        Scope.CLUSTER, broker + " expects TLS; set " + cluster.key("tls") + "=true");
            }
            return new UpstreamException(
                    Scope.CLUSTER,
                    limitKept > 0
                            ? broker + " sent a response of " + size + " bytes, which is too large: the limit is "
                                    + limitKept + ", and that for a mirror's records grows with sluice.max-memory"
                            : broker + " does not answer as a Kafka broker would; check the port");
        }
        if (!connected) {
            return new UpstreamException(
                    Scope.LINK,
                    "cannot connect to " + broker + (error == null ? "" : ": " + Throwables.rootMessage(error)));
        }
        boolean sasl = protocol == SecurityProtocol.SASL_PLAINTEXT || protocol == SecurityProtocol.SASL_SSL;
        if (!sasl && !answered && awaitsMetadata && error == null) {
            // A broker that needs a login tells anyone its versions, and closes the connection at the next request.
            return new UpstreamException(
                    Scope.CLUSTER,
                    broker + " closed the connection at the first request. If it wants a login, set "
                            + cluster.key("username") + ", token-file or oauth-token-url");
        }
        // A proxy whose broker is down closes connections in just the same way, so this cause is only a hint.
        String hint = tls && bytesReceived == 0 ? " before the TLS handshake; check that this port uses TLS" : "";
        return new UpstreamException(Scope.LINK, broker + " closed the connection" + hint);
    }
}
