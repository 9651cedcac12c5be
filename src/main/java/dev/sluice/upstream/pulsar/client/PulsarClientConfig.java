package dev.sluice.upstream.pulsar.client;

import dev.sluice.config.ClusterSettings;
import dev.sluice.config.ConfigException;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import org.apache.pulsar.client.impl.conf.ClientConfigurationData;
import org.apache.pulsar.common.net.ServiceURI;

/**
 * Builds the configuration of Pulsar's client. Settings that Sluice's guarantees depend on are explicit and cannot be
 * overridden.
 */
public final class PulsarClientConfig {
    private static final Map<String, BiConsumer<ClientConfigurationData, String>> OVERRIDABLE = Map.of(
            "listenerName", ClientConfigurationData::setListenerName,
            "tlsHostnameVerificationEnable", (config, text) -> config.setTlsHostnameVerificationEnable(flag(text)),
            "tlsAllowInsecureConnection", (config, text) -> config.setTlsAllowInsecureConnection(flag(text)),
            "keepAliveIntervalSeconds",
                    (config, text) -> config.setKeepAliveIntervalSeconds(Integer.parseUnsignedInt(text)));

    private PulsarClientConfig() {}

    public static ClientConfigurationData withoutCredentials(ClusterSettings cluster) {
        ClientConfigurationData config = new ClientConfigurationData();
        // LookupRouter replaces this URL before each lookup. Its scheme decides the protocol, and whether to use TLS.
        String serviceUrl = cluster.servers().replaceFirst(".*://", brokerScheme(cluster));
        try {
            var unused = ServiceURI.create(serviceUrl);
        } catch (IllegalArgumentException e) {
            throw new ConfigException(cluster.key("servers"), "Pulsar's client refuses it: " + e.getMessage());
        }
        config.setServiceUrl(serviceUrl);
        config.setTlsHostnameVerificationEnable(true);
        config.setNumIoThreads(1);
        config.setNumListenerThreads(1);
        config.setStatsIntervalSeconds(0);
        // The send window already limits the bytes in flight.
        config.setMemoryLimitBytes(0);
        // On a slow link a response may be queued behind megabytes of messages, so only silence counts as failure.
        config.setOperationTimeoutMs(TimeUnit.HOURS.toMillis(1));
        config.setConnectionTimeoutMs((int) cluster.requestTimeoutMillis());
        // The client does not know of the agent's producers, so it would take their connections for idle.
        config.setConnectionMaxIdleSeconds(0);
        // Brokers ping every 30 seconds by default, so an idle connection then needs no pings from the agent.
        config.setKeepAliveIntervalSeconds(60);
        config.setMaxBackoffIntervalNanos(TimeUnit.SECONDS.toNanos(1));
        cluster.client().forEach((name, value) -> {
            String key = cluster.key("client." + name);
            String known = OVERRIDABLE.keySet().stream()
                    .filter(name::equalsIgnoreCase)
                    .findFirst()
                    .orElseThrow(() -> ConfigException.unknownKey(key, cluster.key("client."), OVERRIDABLE.keySet()));
            try {
                OVERRIDABLE.getOrDefault(known, (unused, text) -> {}).accept(config, value);
            } catch (IllegalArgumentException e) {
                throw new ConfigException(key, "has a bad value: " + e.getMessage());
            }
        });
        return config;
    }

    static String brokerScheme(ClusterSettings cluster) {
        return cluster.credentials().tls() ? "pulsar+ssl://" : "pulsar://";
    }

    static long keepAliveMillis(ClusterSettings cluster) {
        return TimeUnit.SECONDS.toMillis(withoutCredentials(cluster).getKeepAliveIntervalSeconds());
    }

    static ClientConfigurationData withCredentials(ClusterSettings cluster, ClusterAuthentication authentication) {
        ClientConfigurationData config = withoutCredentials(cluster);
        // The client's keep-alive closes a connection that is merely slow, so ConnectionMonitor sends the pings.
        config.setKeepAliveIntervalSeconds(0);
        config.setAuthentication(authentication);
        return config;
    }

    private static boolean flag(String text) {
        if (!text.matches("true|false")) {
            throw new IllegalArgumentException("it is neither true nor false");
        }
        return text.equals("true");
    }
}
