package dev.sluice.upstream;

import dev.sluice.config.ClusterSettings;
import java.util.Map;
import java.util.Objects;
import java.util.ServiceLoader;
import java.util.stream.Collectors;
import org.eclipse.microprofile.reactive.messaging.spi.Connector;

/**
 * The registry of connectors. The connector for {@code type=x} is the service that is annotated with {@code
 * @Connector("sluice-x")}. The prefix keeps the names apart from those of SmallRye's own connectors.
 *
 * <p>Connectors are services and not CDI beans, because settings are validated and clusters are checked before Quarkus
 * starts. This class must be initialised while the native binary is built, as Quarkus does by default, because the
 * binary has no metadata for the service lookup.
 */
public final class Connectors {
    private static final Map<String, UpstreamConnector> BY_NAME =
            ServiceLoader.load(UpstreamConnector.class, Connectors.class.getClassLoader()).stream()
                    .collect(Collectors.toUnmodifiableMap(
                            service -> service.type()
                                    .getAnnotation(Connector.class)
                                    .value(),
                            ServiceLoader.Provider::get));

    private Connectors() {}

    public static UpstreamConnector forCluster(ClusterSettings cluster) {
        return forType(cluster.type());
    }

    public static UpstreamConnector forType(String type) {
        return Objects.requireNonNull(BY_NAME.get(nameOf(type)), () -> "there is no connector for " + type);
    }

    static String nameOf(String type) {
        return "sluice-" + type;
    }
}
