package dev.sluice.config.tls;

import dev.sluice.config.AccessSettings;
import dev.sluice.config.PemFile;
import dev.sluice.config.TlsIdentity;
import dev.sluice.message.internal.text.Text;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The period in which the certificates of one file can be used. */
public record CertificateValidity(PemFile file, X509Certificate certificate) {
    private static final Duration WARNING_PERIOD = Duration.ofDays(30);
    private static final Comparator<X509Certificate> BY_EXPIRY = Comparator.comparing(X509Certificate::getNotAfter);

    public static List<CertificateValidity> ofListeners(AccessSettings.Tls tls) {
        return Stream.concat(
                        Stream.of(ofChain(tls.identity())),
                        tls.clientCaFile().map(CertificateValidity::ofAuthorities).stream())
                .toList();
    }

    /** A chain is of no use once any of its certificates has expired. */
    public static CertificateValidity ofChain(TlsIdentity identity) {
        return new CertificateValidity(identity.certificateFile(), Collections.min(identity.chain(), BY_EXPIRY));
    }

    /** A bundle of authorities usually keeps old ones beside their successors, so the last to expire counts. */
    public static CertificateValidity ofAuthorities(PemFile file) {
        return new CertificateValidity(file, Collections.max(file.certificates(), BY_EXPIRY));
    }

    public Instant expires() {
        return certificate.getNotAfter().toInstant();
    }

    public boolean isValidAt(Instant now) {
        return !now.isBefore(certificate.getNotBefore().toInstant()) && !now.isAfter(expires());
    }

    /** Returns a sentence for the user if the certificate is not valid, or expires within 30 days. */
    public Optional<String> warningAt(Instant now) {
        String subject = Text.printable(
                "%s: the certificate %s in %s".formatted(file.setting(), certificate.getSubjectX500Principal(), file));
        if (now.isAfter(expires())) {
            return Optional.of(subject + " expired at " + expires());
        }
        if (!isValidAt(now)) {
            return Optional.of(subject + " is not valid before "
                    + certificate.getNotBefore().toInstant());
        }
        return now.plus(WARNING_PERIOD).isAfter(expires())
                ? Optional.of(subject + " expires at " + expires())
                : Optional.empty();
    }
}
