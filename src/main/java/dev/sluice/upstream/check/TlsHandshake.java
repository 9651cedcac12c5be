package dev.sluice.upstream.check;

import dev.sluice.config.ClusterSettings;
import dev.sluice.runtime.Throwables;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.security.GeneralSecurityException;
import java.security.cert.CertificateException;
import java.security.cert.CertificateExpiredException;
import java.security.cert.CertificateNotYetValidException;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Optional;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509TrustManager;
import org.jspecify.annotations.Nullable;

/**
 * Captures a server's certificate without trusting it. The broker's client decides whether the agent trusts the
 * certificate.
 */
final class TlsHandshake implements X509TrustManager {
    private @Nullable X509Certificate presented;

    private TlsHandshake() {}

    /** Returns the certificate that the server presents, or empty if the server does not use TLS. */
    static Optional<X509Certificate> certificateOf(InetSocketAddress server, int timeoutMillis) {
        TlsHandshake handshake = new TlsHandshake();
        try (Socket socket = new Socket()) {
            socket.connect(server, timeoutMillis);
            socket.setSoTimeout(timeoutMillis);
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(null, new TrustManager[] {handshake}, null);
            ((SSLSocket) context.getSocketFactory()
                            .createSocket(socket, server.getHostString(), server.getPort(), true))
                    .startHandshake();
        } catch (IOException | GeneralSecurityException expected) {
            // The handshake always fails, because this trust manager rejects every certificate.
        }
        return Optional.ofNullable(handshake.presented);
    }

    static String describe(X509Certificate certificate) {
        return "the certificate is %s, from %s, valid from %s to %s"
                .formatted(
                        certificate.getSubjectX500Principal(),
                        certificate.getIssuerX500Principal(),
                        certificate.getNotBefore().toInstant(),
                        certificate.getNotAfter().toInstant());
    }

    /** Returns advice for the user after the client's own handshake has failed with this error. */
    static String advice(Throwable error, ClusterSettings cluster) {
        String reason = Throwables.rootMessage(error);
        if (Throwables.causes(error)
                .anyMatch(cause -> cause instanceof CertificateExpiredException
                        || cause instanceof CertificateNotYetValidException)) {
            return "This device's clock shows " + Instant.now().truncatedTo(ChronoUnit.SECONDS)
                    + ". Set it, or renew the broker's certificate.";
        }
        if (reason.startsWith("No subject alternative") || reason.startsWith("No name matching")) {
            return "Use a name that the certificate has in " + cluster.key("servers") + ".";
        }
        return Throwables.causes(error).anyMatch(CertificateException.class::isInstance)
                ? "Set " + cluster.key("tls-ca-file") + " to the authority that signed the broker's certificate."
                : "The broker wants a valid client certificate from an authority that it trusts: check "
                        + cluster.key("tls-certificate-file") + " and tls-key-file.";
    }

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String authType) throws CertificateException {
        presented = chain[0];
        throw new CertificateException("only looking");
    }

    @Override
    public void checkClientTrusted(X509Certificate[] chain, String authType) throws CertificateException {
        throw new CertificateException("not a server");
    }

    @Override
    public X509Certificate[] getAcceptedIssuers() {
        return new X509Certificate[0];
    }
}
