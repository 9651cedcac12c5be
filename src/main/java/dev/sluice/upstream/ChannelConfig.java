package dev.sluice.upstream;

import static org.eclipse.microprofile.reactive.messaging.spi.ConnectorFactory.CHANNEL_NAME_ATTRIBUTE;
import static org.eclipse.microprofile.reactive.messaging.spi.ConnectorFactory.CONNECTOR_ATTRIBUTE;

import dev.sluice.config.ClusterSettings;
import io.smallrye.config.PropertiesConfigSource;
import io.smallrye.config.SmallRyeConfigBuilder;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.eclipse.microprofile.config.Config;
import org.eclipse.microprofile.config.ConfigValue;
import org.eclipse.microprofile.config.spi.ConfigSource;
import org.eclipse.microprofile.config.spi.Converter;

/**
 * The configuration of one Reactive Messaging channel. It has the standard attributes as properties. A connector gets
 * everything else, already parsed and validated, from {@link #unwrap}.
 */
public final class ChannelConfig implements Config {
    private final Config attributes;
    private final List<Object> attachments;

    private ChannelConfig(String channelName, ClusterSettings cluster, List<Object> attachments) {
        Map<String, String> properties =
                Map.of(CHANNEL_NAME_ATTRIBUTE, channelName, CONNECTOR_ATTRIBUTE, Connectors.nameOf(cluster.type()));
        this.attributes = new SmallRyeConfigBuilder()
                .withSources(new PropertiesConfigSource(properties, channelName, ConfigSource.DEFAULT_ORDINAL))
                .build();
        this.attachments = attachments;
    }

    /** Returns the channel that forwards to a cluster. It unwraps to the {@link ClusterContext}. */
    public static Config outgoing(ClusterContext context) {
        return new ChannelConfig(context.settings().name(), context.settings(), List.of(context));
    }

    /** Returns the channel that feeds a mirror. It unwraps to the {@link ClusterContext} and the {@link MirrorSpec}. */
    public static Config incoming(ClusterContext context, MirrorSpec mirror) {
        return new ChannelConfig(mirror.source().topic(), context.settings(), List.of(context, mirror));
    }

    @Override
    public <T> T unwrap(Class<T> type) {
        return attachments.stream()
                .filter(type::isInstance)
                .map(type::cast)
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException("the channel has no " + type.getSimpleName()));
    }

    @Override
    public <T> T getValue(String name, Class<T> type) {
        return attributes.getValue(name, type);
    }

    @Override
    public <T> Optional<T> getOptionalValue(String name, Class<T> type) {
        return attributes.getOptionalValue(name, type);
    }

    @Override
    public ConfigValue getConfigValue(String name) {
        return attributes.getConfigValue(name);
    }

    @Override
    public Iterable<String> getPropertyNames() {
        return attributes.getPropertyNames();
    }

    @Override
    public Iterable<ConfigSource> getConfigSources() {
        return attributes.getConfigSources();
    }

    @Override
    public <T> Optional<Converter<T>> getConverter(Class<T> type) {
        return attributes.getConverter(type);
    }
}
