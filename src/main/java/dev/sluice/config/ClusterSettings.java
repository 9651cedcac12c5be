package dev.sluice.config;

import dev.sluice.config.advice.StockClientKeys;
import dev.sluice.message.internal.text.Text;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * One upstream cluster. {@code docs/configuration.md} explains each key.
 *
 * @param servers in their plainest form, each with its port
 * @param maxBytesPerSecond 0 for no limit
 * @param monthlyBudgetBytes 0 for no limit
 * @param client settings for the broker's client library, which the connector checks
 */
public record ClusterSettings(
        String name,
        String type,
        String servers,
        boolean exactlyOnce,
        List<String> reaches,
        String acks,
        String compression,
        long requestTimeoutMillis,
        long lingerMillis,
        int batchBytes,
        long windowBytes,
        long maxBytesPerSecond,
        long monthlyBudgetBytes,
        int budgetRenewalDay,
        String topicTemplate,
        String keyHash,
        String anchorTopic,
        Credentials credentials,
        Map<String, String> client,
        Optional<String> statusTopic,
        long statusIntervalMillis,
        EncryptionKeys encryption) {
    /** The internal topic for the agent's own status reports. The name is not legal for a user's topic. */
    public static final String STATUS = "$status";

    static final String KEYS =
            "type servers delivery reaches acks compression request-timeout linger batch-size window max-rate"
                    + " monthly-budget budget-renewal-day topic-template key-hash anchor-topic tls tls-ca-file tls-certificate-file tls-key-file"
                    + " sasl-mechanism username password password-file token token-file status-topic status-interval"
                    + " encryption-keys decryption-keys oauth-extensions " + OAuthSettings.KEYS;

    private static final List<String> KAFKA_ONLY = List.of(
            "delivery",
            "acks",
            "anchor-topic",
            "tls",
            "sasl-mechanism",
            "username",
            "password",
            "password-file",
            "oauth-extensions");
    private static final List<String> PULSAR_ONLY = List.of("reaches", "encryption-keys", "decryption-keys");

    public String upstreamTopic(String topic) {
        return topic.equals(STATUS) ? statusTopic.orElseThrow() : topicTemplate.replace("{topic}", topic);
    }

    /** Returns the servers, unresolved. An IPv6 address keeps its brackets. */
    public List<InetSocketAddress> serverAddresses() {
        return ServerList.parseNormalized(servers);
    }

    /** Returns whether the servers are those of Pulsar's web service, and not the brokers' own ports. */
    public boolean hasWebServiceUrls() {
        return ServerList.hasWebScheme(servers);
    }

    public String key(String setting) {
        return "sluice.cluster." + name + "." + setting;
    }

    @Override
    public String toString() {
        return name;
    }

    boolean isKafka() {
        return type.equals("kafka");
    }

    static ClusterSettings read(ConfigFile file, String name, String agentName) {
        ConfigSection section = new ConfigSection(file, "sluice.cluster." + name + ".");
        section.checkName("type", name);
        if (name.equals("none")) {
            throw section.error("type", "a cluster cannot be named none, which stands for no cluster");
        }
        String type = readType(section);
        boolean kafka = type.equals("kafka");
        ServerList servers = ServerList.read(section, kafka);
        refuseOtherTypesKeys(section, kafka);
        boolean exactlyOnce =
                section.choice("delivery", "at-least-once", "exactly-once").equals("exactly-once");
        String acks = section.choice("acks", "all", "1", "0");
        if (exactlyOnce && !acks.equals("all")) {
            throw section.error("acks", "must be all for exactly-once delivery");
        }
        Credentials credentials = Credentials.read(section, servers.tls());
        if (!kafka && credentials.tls() && !servers.tls()) {
            throw section.error("servers", "must start with pulsar+ssl:// or https:// for the TLS files to be used");
        }
        return new ClusterSettings(
                name,
                type,
                servers.toString(),
                exactlyOnce,
                section.names("reaches"),
                acks,
                section.choice("compression", "zstd", "lz4", "snappy", kafka ? "gzip" : "zlib", "none"),
                Math.min(section.millis("request-timeout", 8_000, 500), 3_600_000),
                section.millis("linger", 0, 0),
                (int) section.bytes("batch-size", 256 << 10, 1 << 10, 1 << 20),
                section.bytes("window", 12 << 20, 16 << 10, 256 << 20),
                section.bytes("max-rate", 0, 100, Long.MAX_VALUE),
                readMonthlyBudget(section),
                (int) section.number("budget-renewal-day", 1, 1, 28),
                readTopicTemplate(section, kafka, agentName),
                kafka
                        ? section.choice("key-hash", "murmur2", "crc32", "fnv1a")
                        : section.choice("key-hash", "java-string", "murmur3"),
                section.checkName(
                        "anchor-topic", section.plainText("anchor-topic").orElse("sluice-cursors")),
                credentials,
                section.withPrefix(StockClientKeys.CLIENT_PREFIX),
                section.plainText("status-topic")
                        .map(topic -> checkUpstreamName(section, "status-topic", topic, kafka)),
                section.millis("status-interval", 60_000, 100),
                EncryptionKeys.read(section));
    }

    /** Refuses 0, which one user would take for no limit, and another for no traffic. */
    private static long readMonthlyBudget(ConfigSection section) {
        return Math.max(0, section.bytes("monthly-budget", -1, 1, Long.MAX_VALUE));
    }

    /** Without the key, the type follows from the form of the servers. */
    private static String readType(ConfigSection section) {
        if (ServerList.hasWebScheme(section.required("servers"))
                && section.text("type").isEmpty()) {
            throw section.error(
                    "servers",
                    "names a web service; set type=pulsar if it is Pulsar's, or else give Kafka's own port as host:9092");
        }
        return ServerList.hasPulsarScheme(section.required("servers"))
                ? section.choice("type", "pulsar", "kafka")
                : section.choice("type", "kafka", "pulsar");
    }

    private static void refuseOtherTypesKeys(ConfigSection section, boolean kafka) {
        for (String key : kafka ? PULSAR_ONLY : KAFKA_ONLY) {
            if (section.text(key).isPresent()) {
                throw section.error(key, "is for " + (kafka ? "Pulsar" : "Kafka") + " clusters only");
            }
        }
    }

    private static String readTopicTemplate(ConfigSection section, boolean kafka, String agentName) {
        String template = section.plainText("topic-template").orElse("{topic}").replace("{name}", agentName);
        checkUpstreamName(section, "topic-template", template.replace("{topic}", "t"), kafka);
        return template;
    }

    /** Checks the name of an upstream topic, which for Pulsar may include a tenant and a namespace. */
    static String checkUpstreamName(ConfigSection section, String key, String name, boolean kafka) {
        String simpleName = kafka ? name : name.replaceFirst("^(persistent://)?[\\w.=:-]+/[\\w.=:-]+/", "");
        if (!simpleName.matches("[A-Za-z0-9._-]+")) {
            throw section.error(
                    key,
                    Text.quote(section.required(key)) + " does not give a topic's name"
                            + (key.equals("topic-template") ? "; it may use {name} and {topic}" : ""));
        }
        return name;
    }
}
