package dev.sluice.server.access;

import dev.sluice.config.HttpEndpoint;
import io.vertx.core.net.SocketAddress;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.stream.Stream;
import javax.net.ssl.SSLPeerUnverifiedException;
import javax.net.ssl.SSLSession;
import org.jspecify.annotations.Nullable;

/** What a connection itself tells about its other end. */
record Peer(SocketAddress address, boolean isOnThisHost, List<X509Certificate> chain) {
    static Peer of(SocketAddress address, SocketAddress local, @Nullable SSLSession tls) {
        String host = address.hostAddress();
        boolean isOnThisHost = host != null && (host.equals(local.hostAddress()) || HttpEndpoint.isLoopback(host));
        try {
            return new Peer(
                    address,
                    isOnThisHost,
                    tls == null
                            ? List.of()
                            : Stream.of(tls.getPeerCertificates())
                                    .map(X509Certificate.class::cast)
                                    .toList());
        } catch (SSLPeerUnverifiedException withoutCertificate) {
            return new Peer(address, isOnThisHost, List.of());
        }
    }

    @Nullable
    X509Certificate certificate() {
        return chain.isEmpty() ? null : chain.get(0);
    }
}
