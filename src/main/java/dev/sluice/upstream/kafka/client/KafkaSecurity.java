package dev.sluice.upstream.kafka.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.config.ClusterSettings;
import dev.sluice.config.ConfigException;
import dev.sluice.config.Credentials;
import dev.sluice.config.TlsIdentity;
import dev.sluice.config.tls.PemTls;
import dev.sluice.message.internal.text.Text;
import dev.sluice.upstream.login.TokenSource;
import java.security.PrivateKey;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.clients.CommonClientConfigs;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.config.SaslConfigs;
import org.apache.kafka.common.config.SslConfigs;
import org.apache.kafka.common.config.types.Password;
import org.apache.kafka.common.security.JaasContext;
import org.apache.kafka.common.security.authenticator.DefaultLogin;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule;
import org.apache.kafka.common.security.plain.PlainLoginModule;
import org.apache.kafka.common.security.scram.ScramLoginModule;

/** Turns a cluster's credentials into the TLS and SASL settings of Kafka's client, and refuses what cannot work. */
public final class KafkaSecurity {
    private static final String PROTOCOL = CommonClientConfigs.SECURITY_PROTOCOL_CONFIG;
    private static final List<String> LOGIN_MODULES = Stream.of(
                    PlainLoginModule.class, ScramLoginModule.class, OAuthBearerLoginModule.class)
            .map(Class::getName)
            .toList();

    private KafkaSecurity() {}

    public static boolean usesTls(ClusterSettings cluster) {
        return protocol(cluster).endsWith("SSL");
    }

    /** Returns the source of the cluster's tokens, or empty if the agent does not log in with a token. */
    public static Optional<TokenSource> tokenSource(ClusterSettings cluster) {
        return TokenSource.of(cluster).or(() -> StockOAuth.tokenSource(cluster));
    }

    /** Returns the SASL extensions that go with each token. */
    public static Map<String, String> saslExtensions(ClusterSettings cluster) {
        return StockOAuth.isConfigured(cluster)
                ? StockOAuth.extensions(cluster)
                : cluster.credentials().saslExtensions();
    }

    /** Refuses settings that contradict each other, and any login for which the agent has no code. */
    static void check(ClusterSettings cluster) {
        Map<String, String> client = cluster.client();
        if (cluster.credentials().tls() && !usesTls(cluster)) {
            throw error(cluster, PROTOCOL, "would turn TLS off, although the cluster's other keys ask for it");
        }
        String mechanism = client.get(SaslConfigs.SASL_MECHANISM);
        if (mechanism != null) {
            Credentials.whyUnsupported(mechanism).ifPresent(reason -> {
                throw error(cluster, SaslConfigs.SASL_MECHANISM, reason);
            });
        }
        StockOAuth.check(cluster);
        boolean sasl = protocol(cluster).startsWith("SASL_");
        if (usesToken(cluster) && !sasl) {
            throw error(cluster, PROTOCOL, "must be SASL_SSL or SASL_PLAINTEXT for a login with a token");
        }
        if (usesToken(cluster)
                && mechanism != null
                && !mechanism.equals(OAuthBearerLoginModule.OAUTHBEARER_MECHANISM)) {
            throw error(cluster, SaslConfigs.SASL_MECHANISM, "must be OAUTHBEARER for a login with a token");
        }
        if (sasl && mechanism == null && !hasOwnLogin(cluster)) {
            throw error(
                    cluster,
                    PROTOCOL,
                    "without a sasl.mechanism means Kerberos (GSSAPI), which is not supported; set "
                            + cluster.key("username") + " and password, or oauth-token-url");
        }
        // With a provider, the value may be a reference that only the client can resolve.
        if (sasl && client.containsKey(SaslConfigs.SASL_JAAS_CONFIG) && !client.containsKey("config.providers")) {
            String module =
                    jaasEntry(cluster, client.get(SaslConfigs.SASL_JAAS_CONFIG)).getLoginModuleName();
            if (!LOGIN_MODULES.contains(module)) {
                throw error(
                        cluster,
                        SaslConfigs.SASL_JAAS_CONFIG,
                        Text.quote(module) + " is not supported; the login modules are those of PLAIN, SCRAM and"
                                + " OAUTHBEARER in org.apache.kafka.common.security");
            }
        }
    }

    /** Parses a JAAS configuration. The parser's own error is dropped, because it can quote a part of a password. */
    static AppConfigurationEntry jaasEntry(ClusterSettings cluster, String text) {
        try {
            return JaasContext.loadClientContext(Map.of(SaslConfigs.SASL_JAAS_CONFIG, new Password(text)))
                    .configurationEntries()
                    .get(0);
        } catch (IllegalArgumentException | KafkaException e) {
            throw error(cluster, SaslConfigs.SASL_JAAS_CONFIG, "must be of the form MODULE required name=\"value\";");
        }
    }

    /**
     * Returns the settings that follow from the credentials, overridden by the cluster's {@code client.*}.
     *
     * @throws ConfigException if a file cannot be used
     */
    static Map<String, Object> settings(ClusterSettings cluster) {
        Credentials credentials = cluster.credentials();
        Map<String, Object> config = new HashMap<>();
        config.put(PROTOCOL, protocol(cluster));
        credentials.caFile().ifPresent(file -> {
            config.put(SslConfigs.SSL_TRUSTSTORE_TYPE_CONFIG, "PEM");
            config.put(SslConfigs.SSL_TRUSTSTORE_CERTIFICATES_CONFIG, PemTls.encode(file.certificates()));
        });
        credentials.identity().ifPresent(identity -> {
            config.put(SslConfigs.SSL_KEYSTORE_TYPE_CONFIG, "PEM");
            config.put(SslConfigs.SSL_KEYSTORE_CERTIFICATE_CHAIN_CONFIG, PemTls.encode(identity.chain()));
            config.put(SslConfigs.SSL_KEYSTORE_KEY_CONFIG, privateKey(cluster, identity));
        });
        credentials.username().ifPresent(username -> {
            Class<?> module =
                    credentials.saslMechanism().equals("plain") ? PlainLoginModule.class : ScramLoginModule.class;
            String password = credentials.password().orElseThrow().read();
            config.put(SaslConfigs.SASL_MECHANISM, credentials.saslMechanism().toUpperCase(Locale.ROOT));
            config.put(
                    SaslConfigs.SASL_JAAS_CONFIG,
                    "%s required username=%s password=%s;"
                            .formatted(module.getName(), quoted(username), quoted(password)));
        });
        config.putAll(cluster.client());
        config.keySet().removeAll(StockOAuth.CLASS_SETTINGS);
        if (usesToken(cluster)) {
            // Kafka's own login would fetch a token under a global lock. This one is empty, and each connection gets
            // its token from the TokenSource.
            config.put(SaslConfigs.SASL_MECHANISM, OAuthBearerLoginModule.OAUTHBEARER_MECHANISM);
            config.put(SaslConfigs.SASL_JAAS_CONFIG, StockOAuth.EMPTY_JAAS_CONFIG);
            config.put(SaslConfigs.SASL_LOGIN_CLASS, DefaultLogin.class);
        }
        return config;
    }

    private static String privateKey(ClusterSettings cluster, TlsIdentity identity) {
        if (cluster.client().containsKey(SslConfigs.SSL_KEY_PASSWORD_CONFIG)) {
            // Kafka's client decrypts the key.
            return new String(identity.keyFile().bytes(), UTF_8);
        }
        PrivateKey key = identity.load().key();
        if (!List.of("RSA", "EC", "DSA").contains(key.getAlgorithm())) {
            throw identity.keyFile()
                    .error("holds a key of the type " + key.getAlgorithm() + ", and Kafka's client needs RSA or EC");
        }
        return PemTls.encode(key);
    }

    private static String protocol(ClusterSettings cluster) {
        String implied =
                (hasOwnLogin(cluster) ? "SASL_" : "") + (cluster.credentials().tls() ? "SSL" : "PLAINTEXT");
        return cluster.client().getOrDefault(PROTOCOL, implied).toUpperCase(Locale.ROOT);
    }

    private static boolean hasOwnLogin(ClusterSettings cluster) {
        return cluster.credentials().username().isPresent() || usesToken(cluster);
    }

    private static boolean usesToken(ClusterSettings cluster) {
        return cluster.credentials().hasBearerToken() || StockOAuth.isConfigured(cluster);
    }

    static ConfigException error(ClusterSettings cluster, String clientSetting, String problem) {
        return new ConfigException(cluster.key("client." + clientSetting), problem);
    }

    private static String quoted(String text) {
        return '"'
                + text.replace("\\", "\\\\")
                        .replace("\"", "\\\"")
                        .replace("\n", "\\n")
                        .replace("\r", "\\r")
                + '"';
    }
}
