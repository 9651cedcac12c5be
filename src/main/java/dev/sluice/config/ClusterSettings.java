package dev.sluice.config;

import dev.sluice.message.internal.TextValues;
import dev.sluice.message.internal.text.Text;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * One upstream cluster. {@code docs/configuration.md} explains each key.
 *
 * @param maxBytesPerSecond 0 for no limit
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
                    + " topic-template key-hash anchor-topic tls tls-ca-file tls-certificate-file tls-key-file"
                    + " sasl-mechanism username password password-file token token-file status-topic status-interval"
                    + " encryption-keys decryption-keys";

    private static final String HOST = "(?:\\[[0-9A-Za-z:.%]+]|[A-Za-z0-9._-]+)";
    private static final String PORT =
            ":(?:[1-9]\\d{0,3}|[1-5]\\d{4}|6[0-4]\\d{3}|65[0-4]\\d\\d|655[0-2]\\d|6553[0-5])";
    private static final Pattern KAFKA_SERVERS = Pattern.compile("%1$s%2$s(?:,%1$s%2$s)*".formatted(HOST, PORT));
    private static final Pattern PULSAR_SERVERS =
            Pattern.compile("pulsar(?:\\+ssl)?://%1$s(?:%2$s)?(?:,%1$s(?:%2$s)?)*/?".formatted(HOST, PORT));
    private static final List<String> KAFKA_ONLY = List.of(
            "delivery", "acks", "anchor-topic", "tls", "sasl-mechanism", "username", "password", "password-file");
    private static final List<String> PULSAR_ONLY =
            List.of("reaches", "token", "token-file", "encryption-keys", "decryption-keys");

    public String upstreamTopic(String topic) {
        return topic.equals(STATUS) ? statusTopic.orElseThrow() : topicTemplate.replace("{topic}", topic);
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
        String servers = String.join(",", TextValues.parseList(section.required("servers")));
        String type = readType(section, servers);
        boolean kafka = type.equals("kafka");
        checkServers(section, servers, kafka);
        refuseOtherTypesKeys(section, kafka);
        boolean exactlyOnce =
                section.choice("delivery", "at-least-once", "exactly-once").equals("exactly-once");
        String acks = section.choice("acks", "all", "1", "0");
        if (exactlyOnce && !acks.equals("all")) {
            throw section.error("acks", "must be all for exactly-once delivery");
        }
        Credentials credentials = Credentials.read(section);
        if (!kafka && credentials.tls() && !servers.startsWith("pulsar+ssl")) {
            throw section.error("servers", "must start with pulsar+ssl:// for the TLS files to be used");
        }
        return new ClusterSettings(
                name,
                type,
                servers,
                exactlyOnce,
                section.names("reaches"),
                acks,
                section.choice("compression", "zstd", "lz4", "snappy", kafka ? "gzip" : "zlib", "none"),
                Math.min(section.millis("request-timeout", 8_000, 500), 3_600_000),
                section.millis("linger", 0, 0),
                (int) section.bytes("batch-size", 256 << 10, 1 << 10, 1 << 20),
                section.bytes("window", 12 << 20, 16 << 10, 256 << 20),
                section.bytes("max-rate", 0, 100, Long.MAX_VALUE),
                readTopicTemplate(section, kafka, agentName),
                kafka
                        ? section.choice("key-hash", "murmur2", "crc32", "fnv1a")
                        : section.choice("key-hash", "java-string", "murmur3"),
                section.checkName(
                        "anchor-topic", section.plainText("anchor-topic").orElse("sluice-cursors")),
                credentials,
                section.withPrefix(ConfigKeys.CLIENT_PREFIX),
                section.plainText("status-topic")
                        .map(topic -> checkUpstreamName(section, "status-topic", topic, kafka)),
                section.millis("status-interval", 60_000, 100),
                EncryptionKeys.read(section));
    }

    /** Without the key, the type follows from the form of the servers. */
    private static String readType(ConfigSection section, String servers) {
        return servers.startsWith("pulsar") && servers.contains("://")
                ? section.choice("type", "pulsar", "kafka")
                : section.choice("type", "kafka", "pulsar");
    }

    private static void checkServers(ConfigSection section, String servers, boolean kafka) {
        if (!(kafka ? KAFKA_SERVERS : PULSAR_SERVERS).matcher(servers).matches()) {
            throw section.error(
                    "servers", "must be of the form " + (kafka ? "host:9092,other:9092" : "pulsar://host:6650"));
        }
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
