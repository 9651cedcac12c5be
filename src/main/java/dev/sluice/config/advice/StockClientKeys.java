package dev.sluice.config.advice;

import static java.util.Map.entry;

import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Translates the keys of Kafka's Java client, librdkafka and Pulsar's client, which users paste from their files. */
public final class StockClientKeys {
    /** What a key of a broker's client starts with, after its cluster's prefix. */
    public static final String CLIENT_PREFIX = "client.";

    private static final String STOCK = "is a key of the broker's own client";

    /** The cluster's setting for each key that has one of its own. The user's value takes the place of %s. */
    private static final Map<String, String> REPLACED = Map.ofEntries(
            entry("bootstrap.servers", "servers=%s"),
            entry("metadata.broker.list", "servers=%s"),
            entry("acks", "acks=%s"),
            entry("compression.type", "compression=%s"),
            entry("compression.codec", "compression=%s"),
            entry("linger.ms", "linger=%sms"),
            entry("batch.size", "batch-size=%s"),
            entry("request.timeout.ms", "request-timeout=%sms"),
            entry("transactional.id", "delivery=exactly-once"),
            entry("sasl.mechanisms", "sasl-mechanism=%s"),
            entry("sasl.username", "username=%s"),
            entry("sasl.password", "password=%s"),
            entry("sasl.oauthbearer.client.id", "oauth-client-id=%s"),
            entry("sasl.oauthbearer.client.secret", "oauth-client-secret=%s"),
            entry("ssl.ca.location", "tls-ca-file=%s"),
            entry("ssl.certificate.location", "tls-certificate-file=%s"),
            entry("ssl.key.location", "tls-key-file=%s"),
            entry("serviceUrl", "servers=%s"),
            entry("brokerServiceUrl", "servers=%s"),
            entry("tlsTrustCertsFilePath", "tls-ca-file=%s"),
            entry("tlsCertificateFilePath", "tls-certificate-file=%s"),
            entry("tlsKeyFilePath", "tls-key-file=%s"),
            entry("tlsEnableHostnameVerification", "client.tlsHostnameVerificationEnable=%s"));

    /** The usual keys that work under {@code client.}. */
    public static final Set<String> PASSED_ON = Set.of("""
            security.protocol ssl.protocol ssl.enabled.protocols ssl.cipher.suites ssl.endpoint.identification.algorithm
            ssl.truststore.location ssl.truststore.password ssl.truststore.type ssl.truststore.certificates
            ssl.keystore.location ssl.keystore.password ssl.keystore.type ssl.keystore.key ssl.key.password
            ssl.keystore.certificate.chain sasl.mechanism sasl.jaas.config sasl.login.callback.handler.class
            sasl.client.callback.handler.class sasl.oauthbearer.token.endpoint.url sasl.oauthbearer.scope
            sasl.oauthbearer.client.credentials.client.id sasl.oauthbearer.client.credentials.client.secret
            client.id send.buffer.bytes receive.buffer.bytes transaction.timeout.ms max.request.size metadata.max.age.ms
            listenerName keepAliveIntervalSeconds tlsAllowInsecureConnection tlsHostnameVerificationEnable
            """.split("\\s+"));

    /** The keys of consumers, and of the parts of a producer that the agent replaces. */
    private static final Pattern NOT_NEEDED =
            Pattern.compile("(key|value)\\.(de)?serializer|retries|retry\\.backoff\\.ms"
                    + "|enable\\.(idempotence|auto\\.commit)|(delivery|session|message)\\.timeout\\.ms|max\\.block\\.ms"
                    + "|max\\.in\\.flight.*|buffer\\.memory|client\\.dns\\.lookup|group\\.id|auto\\.offset\\.reset"
                    + "|schema\\.registry\\..+|basic\\.auth\\..+|webServiceUrl|useTls|authPlugin(ClassName)?");

    /** An error does not repeat the values of these keys. */
    private static final Pattern SECRET = Pattern.compile("(?i).*(password|secret|jaas|certificates|chain|\\.key$).*");

    private StockClientKeys() {}

    /**
     * Returns what to write instead of a stock client's key, or nothing if it is not one.
     *
     * @param cluster the prefix of the keys of the cluster that the key is probably meant for
     */
    public static Optional<String> advice(String name, String value, String cluster) {
        return replacement(name, value, cluster)
                .or(() -> Optional.of(name)
                        .filter(PASSED_ON::contains)
                        .map(passed -> write(cluster + CLIENT_PREFIX + name + "=" + shown(name, value))));
    }

    /** As {@link #advice}, but only for the keys that do not belong under {@code client.}. */
    public static Optional<String> replacement(String name, @Nullable String value, String cluster) {
        if (NOT_NEEDED.matcher(name).matches()) {
            return Optional.of(STOCK + " that the agent does not need; remove it");
        }
        if (name.equals("authParams")) {
            return Optional.of(write(cluster + pulsarLogin(value == null ? "" : value)));
        }
        return Optional.ofNullable(REPLACED.get(name))
                .map(line -> write(cluster + line.formatted(shown(name, value))).replace(".acks=-1", ".acks=all"));
    }

    /** Returns whether the key is one of Pulsar's, which are in camel case, whereas Kafka's are in lower case. */
    public static boolean isPulsars(String name) {
        return !name.equals(name.toLowerCase(Locale.ROOT));
    }

    private static String pulsarLogin(String parameters) {
        if (parameters.startsWith("file:")) {
            return "token-file=" + parameters.replaceFirst("file:(//)?", "");
        }
        if (parameters.contains("tlsCertFile")) {
            return "tls-certificate-file=..., and tls-key-file=...";
        }
        return parameters.contains("issuerUrl") ? "oauth-token-url=..., and the other oauth-* keys" : "token=...";
    }

    private static String shown(String name, @Nullable String value) {
        // A connection string or a URL can hold a secret too.
        return value == null || SECRET.matcher(name).matches() || value.contains("=") || value.contains("@")
                ? "..."
                : value;
    }

    private static String write(String line) {
        return STOCK + "; write instead: " + line;
    }
}
