package dev.sluice.upstream.pulsar.client;

import dev.sluice.config.ClusterSettings;
import dev.sluice.config.ConfigException;
import dev.sluice.config.Credentials;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import org.apache.pulsar.client.impl.auth.AuthenticationTls;
import org.apache.pulsar.client.impl.auth.AuthenticationToken;
import org.apache.pulsar.client.impl.conf.ClientConfigurationData;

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
        config.setServiceUrl(cluster.servers());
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

    static long keepAliveMillis(ClusterSettings cluster) {
        return TimeUnit.SECONDS.toMillis(withoutCredentials(cluster).getKeepAliveIntervalSeconds());
    }

    /** Returns the client's configuration. Reads the credential files on every call. */
    static ClientConfigurationData withCredentials(ClusterSettings cluster) throws IOException {
        ClientConfigurationData config = withoutCredentials(cluster);
        // The client's keep-alive closes a connection that is merely slow, so ConnectionMonitor sends the pings.
        config.setKeepAliveIntervalSeconds(0);
        Credentials credentials = cluster.credentials();
        if (credentials.caFile().isPresent()) {
            config.setTlsTrustCertsFilePath(readable(credentials.caFile()));
        }
        if (credentials.keyFile().isPresent()) {
            config.setTlsCertificateFilePath(readable(credentials.certificateFile()));
            config.setTlsKeyFilePath(readable(credentials.keyFile()));
            config.setAuthentication(
                    new AuthenticationTls(config.getTlsCertificateFilePath(), config.getTlsKeyFilePath()));
        }
        if (credentials.token().isPresent()) {
            config.setAuthentication(
                    new AuthenticationToken(credentials.token().get().read()));
        }
        return config;
    }

    private static String readable(Optional<Path> file) throws IOException {
        Files.newInputStream(file.orElseThrow()).close();
        return file.orElseThrow().toString();
    }

    private static boolean flag(String text) {
        if (!text.matches("true|false")) {
            throw new IllegalArgumentException("it is neither true nor false");
        }
        return text.equals("true");
    }
}
