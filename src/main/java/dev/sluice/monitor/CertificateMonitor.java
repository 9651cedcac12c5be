package dev.sluice.monitor;

import com.google.common.base.Suppliers;
import dev.sluice.config.ClusterSettings;
import dev.sluice.config.ConfigException;
import dev.sluice.config.LiveSettings;
import dev.sluice.config.Settings;
import dev.sluice.config.tls.CertificateValidity;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jboss.logging.Logger;

/** Follows the expiry of the agent's certificates. Thread-safe. */
final class CertificateMonitor {
    private static final Logger LOG = Logger.getLogger(CertificateMonitor.class);

    /** The console asks for the status every second, and a file may hold a hundred authorities. */
    private static final long REREAD_SECONDS = 5;

    /** Read when the listeners read them. They keep their old certificates if a renewed file cannot be used. */
    private volatile List<CertificateValidity> ofListeners = List.of();

    private volatile Supplier<List<CertificateValidity>> ofClusters = List::of;

    CertificateMonitor(LiveSettings settings) {
        reconfigure(settings.get());
        settings.onChange(this::reconfigure);
    }

    private void reconfigure(Settings settings) {
        ofClusters = Suppliers.memoizeWithExpiration(
                () -> read(settings.clusters().values()), Duration.ofSeconds(REREAD_SECONDS));
        ofListeners =
                settings.access().tls().map(CertificateValidity::ofListeners).orElse(List.of());
    }

    /** May read from the disk. */
    List<CertificateStatus> statuses(long wallMillis) {
        return Stream.concat(ofListeners.stream(), ofClusters.get().stream())
                .map(validity -> new CertificateStatus(
                        validity.file().setting(),
                        validity.expires().toEpochMilli(),
                        validity.warningAt(Instant.ofEpochMilli(wallMillis)).orElse(null)))
                .toList();
    }

    void logWarnings(long wallMillis) {
        statuses(wallMillis).stream()
                .map(CertificateStatus::warning)
                .filter(Objects::nonNull)
                .forEach(LOG::warn);
    }

    private static List<CertificateValidity> read(Collection<ClusterSettings> clusters) {
        return clusters.stream()
                .map(ClusterSettings::credentials)
                .flatMap(credentials -> Stream.concat(
                        ifUsable(credentials.identity(), CertificateValidity::ofChain),
                        ifUsable(credentials.caFile(), CertificateValidity::ofAuthorities)))
                .toList();
    }

    /** A file that cannot be used blocks its cluster, whose status then names it. */
    private static <T> Stream<CertificateValidity> ifUsable(Optional<T> file, Function<T, CertificateValidity> read) {
        try {
            return file.map(read).stream();
        } catch (ConfigException unusable) {
            return Stream.empty();
        }
    }
}
