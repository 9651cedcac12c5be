package dev.sluice.upstream.check;

import dev.sluice.config.AccessSettings;
import dev.sluice.config.ClusterSettings;
import dev.sluice.config.ConfigException;
import dev.sluice.config.Credentials;
import dev.sluice.config.OAuthSettings;
import dev.sluice.config.PemFile;
import dev.sluice.config.Secret;
import dev.sluice.config.tls.CertificateValidity;
import dev.sluice.upstream.Finding;
import java.io.IOException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Checks the keys, certificates and secrets that the configuration names. Only problems yield findings. */
public final class FileCheck {
    private static final String STEP = "files";

    private final List<Finding> findings = new ArrayList<>();
    private final Instant now = Instant.now();
    private final boolean mustBeReadable;

    private FileCheck(boolean mustBeReadable) {
        this.mustBeReadable = mustBeReadable;
    }

    /** Checks the dates of the listeners' certificates. Anything else that is wrong with them stops a start. */
    public static List<Finding> ofListeners(AccessSettings access) {
        FileCheck check = new FileCheck(true);
        access.tls().ifPresent(tls -> CertificateValidity.ofListeners(tls).forEach(check::checkDates));
        return check.findings;
    }

    /**
     * Checks a cluster's files.
     *
     * @param mustBeReadable false if the configuration may be meant for another device, which has the files
     */
    public static List<Finding> ofCluster(ClusterSettings cluster, boolean mustBeReadable) {
        FileCheck check = new FileCheck(mustBeReadable);
        Credentials credentials = cluster.credentials();
        check.each(credentials.caFile().stream(), file -> check.checkDates(CertificateValidity.ofAuthorities(file)));
        check.each(credentials.identity().stream(), identity -> {
            check.checkDates(CertificateValidity.ofChain(identity));
            // A key that has a password is read by Kafka's client, at the login.
            if (!cluster.client().containsKey("ssl.key.password")) {
                identity.load();
            }
        });
        check.each(credentials.password().stream(), Secret::read);
        check.each(credentials.token().stream(), Secret::readToken);
        check.each(credentials.oauth().map(OAuthSettings::clientSecret).stream(), Secret::read);
        check.each(cluster.encryption().publicKeys().values().stream(), PemFile::publicKey);
        check.each(cluster.encryption().privateKeys().stream(), PemFile::privateKey);
        return check.findings;
    }

    private <T> void each(Stream<T> files, Consumer<T> read) {
        files.forEach(file -> {
            try {
                read.accept(file);
            } catch (ConfigException e) {
                Finding failure = new Finding(STEP, Finding.Verdict.FAILED, String.valueOf(e.getMessage()), null);
                findings.add(e.getCause() instanceof IOException && !mustBeReadable ? failure.asWarning() : failure);
            }
        });
    }

    private void checkDates(CertificateValidity validity) {
        validity.warningAt(now)
                .map(warning -> validity.isValidAt(now)
                        ? Finding.warning(STEP, warning, "Renew it.")
                        : Finding.failed(
                                STEP,
                                warning,
                                "Renew it, or set this device's clock, which shows "
                                        + now.truncatedTo(ChronoUnit.SECONDS) + "."))
                .ifPresent(findings::add);
    }
}
