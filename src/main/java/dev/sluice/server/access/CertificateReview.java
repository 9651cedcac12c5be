package dev.sluice.server.access;

import dev.sluice.config.AccessSettings;
import dev.sluice.config.ConfigException;
import dev.sluice.config.tls.PemTls;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.List;
import javax.net.ssl.X509TrustManager;
import org.jspecify.annotations.Nullable;

/**
 * Checks a client's certificate again once the trusted authorities have changed. A handshake is not enough then,
 * because a connection can stay open, and a TLS session can be resumed without one. Immutable.
 */
final class CertificateReview {
    private final List<X509Certificate> trusted;

    /** Null while every handshake has been made under these authorities. */
    private final @Nullable X509TrustManager check;

    private CertificateReview(List<X509Certificate> trusted, @Nullable X509TrustManager check) {
        this.trusted = trusted;
        this.check = check;
    }

    static CertificateReview atStart(AccessSettings settings) {
        return new CertificateReview(readTrusted(settings), null);
    }

    /** A file that is being replaced must not keep changed tokens from taking effect. Its renewal follows. */
    CertificateReview after(AccessSettings next) {
        try {
            List<X509Certificate> now = readTrusted(next);
            return now.equals(trusted) ? this : new CertificateReview(now, PemTls.trustManager(now));
        } catch (ConfigException unusable) {
            return this;
        }
    }

    private static List<X509Certificate> readTrusted(AccessSettings settings) {
        return settings.needsCertificate() ? settings.tls().orElseThrow().trustedForClients() : List.of();
    }

    boolean accepts(List<X509Certificate> chain) {
        if (check == null || chain.isEmpty()) {
            return true;
        }
        try {
            check.checkClientTrusted(
                    chain.toArray(X509Certificate[]::new),
                    chain.get(0).getPublicKey().getAlgorithm());
            return true;
        } catch (CertificateException untrusted) {
            return false;
        }
    }
}
