package dev.sluice.server.access;

import dev.sluice.config.HttpEndpoint;
import io.vertx.core.net.SocketAddress;
import java.security.cert.X509Certificate;
import javax.net.ssl.SSLPeerUnverifiedException;
import javax.net.ssl.SSLSession;
import org.jspecify.annotations.Nullable;

/** What a connection itself tells about its other end. */
record Peer(
        SocketAddress address,
        boolean isOnThisHost,
        @Nullable X509Certificate certificate) {
    static Peer of(SocketAddress address, SocketAddress local, @Nullable SSLSession tls) {
        String host = address.hostAddress();
        boolean isOnThisHost = host != null && (host.equals(local.hostAddress()) || HttpEndpoint.isLoopback(host));
        try {
            return new Peer(address, isOnThisHost, tls == null ? null : (X509Certificate) tls.getPeerCertificates()[0]);
        } catch (SSLPeerUnverifiedException withoutCertificate) {
            return new Peer(address, isOnThisHost, null);
        }
    }
}
