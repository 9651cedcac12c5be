package dev.sluice.upstream.pulsar.client;

import dev.sluice.config.ClusterSettings;
import dev.sluice.config.ConfigException;
import dev.sluice.config.Credentials;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import org.apache.pulsar.client.api.CompressionType;
import org.apache.pulsar.client.api.ProducerBuilder;
import org.apache.pulsar.client.api.PulsarClient;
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
        // The client reports the cause of a failure only after this timeout, so it must be shorter than the
        // dispatcher's timeout.
        config.setOperationTimeoutMs(cluster.requestTimeoutMillis() * 8 / 10);
        config.setConnectionTimeoutMs((int) cluster.requestTimeoutMillis() / 3);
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

    /** Returns the client's configuration. Reads the credential files on every call. */
    public static ClientConfigurationData client(ClusterSettings cluster) throws IOException {
        ClientConfigurationData config = withoutCredentials(cluster);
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

    /** Returns a builder for producers that end a batch only on an explicit flush. */
    public static ProducerBuilder<byte[]> producer(PulsarClient client, ClusterSettings cluster) {
        return JdkMessageCrypto.encrypting(client.newProducer(), cluster.encryption())
                .sendTimeout(0, TimeUnit.SECONDS)
                .maxPendingMessages(0)
                .enableChunking(false)
                .enableBatching(true)
                .batchingMaxMessages(Integer.MAX_VALUE)
                .batchingMaxBytes(Integer.MAX_VALUE)
                .batchingMaxPublishDelay(1, TimeUnit.MINUTES)
                .compressionType(CompressionType.valueOf(cluster.compression().toUpperCase(Locale.ROOT)));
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
