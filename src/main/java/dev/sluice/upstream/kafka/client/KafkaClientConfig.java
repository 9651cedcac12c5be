package dev.sluice.upstream.kafka.client;

import dev.sluice.config.ClusterSettings;
import dev.sluice.config.ConfigException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.config.AbstractConfig;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * Checks a cluster's {@code client.*} settings, and builds the configuration of Kafka's network layer. The settings
 * are those of the stock producer, so that a configuration can be copied from another program.
 */
public final class KafkaClientConfig {
    private static final String BREAKS_ORDER = "would let messages be lost or overtaken";
    private static final String INTERNAL = "is Sluice's own business";
    private static final Map<String, String> REFUSED = Map.ofEntries(
            Map.entry("enable.idempotence", BREAKS_ORDER),
            Map.entry("retries", BREAKS_ORDER),
            Map.entry("delivery.timeout.ms", BREAKS_ORDER),
            Map.entry("max.block.ms", BREAKS_ORDER),
            Map.entry("max.in.flight.requests.per.connection", BREAKS_ORDER),
            Map.entry("metadata.max.idle.ms", BREAKS_ORDER),
            Map.entry("interceptor.classes", "could change or reroute messages"),
            Map.entry("key.serializer", INTERNAL),
            Map.entry("value.serializer", INTERNAL),
            Map.entry("transaction.two.phase.commit.enable", INTERNAL),
            Map.entry("partitioner.class", "is chosen with key-hash"),
            Map.entry("partitioner.ignore.keys", "is chosen with key-hash"),
            Map.entry("transactional.id", "is chosen by Sluice; set delivery=exactly-once"),
            Map.entry("bootstrap.servers", "is set with servers"),
            Map.entry("acks", "is set with acks, on the cluster itself"),
            Map.entry("request.timeout.ms", "is set with request-timeout"),
            Map.entry("batch.size", "is set with batch-size"));

    /** The other settings belong to the parts of the stock producer that Sluice replaces. */
    private static final Pattern EFFECTIVE = Pattern.compile(
            "(security|ssl|sasl|compression)\\..*|config\\.providers|client\\.id|(send|receive)\\.buffer\\.bytes"
                    + "|transaction\\.timeout\\.ms|max\\.request\\.size|metadata\\.max\\.age\\.ms");

    private static final long METADATA_MAX_AGE_MILLIS = 60_000;

    private KafkaClientConfig() {}

    public static void check(ClusterSettings cluster) {
        Map<String, ConfigDef.ConfigKey> known = ProducerConfig.configDef().configKeys();
        Map<String, Object> fixed = fixedValues(cluster);
        KafkaSecurity.check(cluster);
        cluster.client().forEach((name, value) -> {
            String key = cluster.key("client." + name);
            // Allow a fixed setting if it has the value that Sluice uses anyway, as in many copied configurations.
            if (REFUSED.containsKey(name) && !value.equals(String.valueOf(fixed.get(name)))) {
                throw new ConfigException(key, "cannot be set: it " + REFUSED.get(name));
            }
            ConfigDef.ConfigKey definition = known.get(name);
            if (definition == null) {
                throw ConfigException.unknownKey(key, cluster.key("client."), known.keySet());
            }
            if (StockOAuth.CLASS_SETTINGS.contains(name)) {
                return;
            }
            try {
                Object parsed = ConfigDef.parseType(name, value, definition.type);
                if (definition.validator != null) {
                    definition.validator.ensureValid(name, parsed);
                }
            } catch (org.apache.kafka.common.config.ConfigException e) {
                throw new ConfigException(key, String.valueOf(e.getMessage()));
            }
        });
    }

    /**
     * Returns the settings with Kafka's defaults filled in. Reads the credential files on every call.
     *
     * @throws ConfigException if a file cannot be used
     */
    public static AbstractConfig withCredentials(ClusterSettings cluster, String agentName) {
        Map<String, Object> config = new HashMap<>();
        config.put("client.id", "sluice-" + agentName);
        // Let the kernel size the buffers. Kafka's defaults would limit the throughput of a link with a long round
        // trip.
        config.put("send.buffer.bytes", -1);
        config.put("receive.buffer.bytes", -1);
        config.putAll(KafkaSecurity.settings(cluster));
        return withDefaults(cluster, config);
    }

    /** The producer's definition is parsed while the native binary is built. A new one would load classes by name. */
    static AbstractConfig withDefaults(ClusterSettings cluster, Map<String, Object> settings) {
        Map<String, Object> config = new HashMap<>(settings);
        // The definition requires these, although nothing reads them.
        config.put("bootstrap.servers", cluster.servers());
        config.put("key.serializer", ByteArraySerializer.class);
        config.put("value.serializer", ByteArraySerializer.class);
        return new AbstractConfig(ProducerConfig.configDef(), config, false);
    }

    /** Returns how long a topic's partitions and leaders may be used before they are looked up again. */
    public static long metadataMaxAgeMillis(ClusterSettings cluster) {
        String configured = cluster.client().get("metadata.max.age.ms");
        return configured == null ? METADATA_MAX_AGE_MILLIS : Long.parseLong(configured.trim());
    }

    /** Returns the names of the cluster's {@code client.*} settings that are accepted but have no effect. */
    public static List<String> ignoredSettings(ClusterSettings cluster) {
        return cluster.client().keySet().stream()
                .filter(EFFECTIVE.asMatchPredicate().negate())
                .sorted()
                .toList();
    }

    /** Returns the prefix of all transactional ids of an agent, which is what its ACLs must name. */
    public static String transactionalIdPrefix(String agentName) {
        return "sluice-" + agentName + "-";
    }

    /** Returns the values that describe how Sluice forwards, in the terms of the stock producer. */
    private static Map<String, Object> fixedValues(ClusterSettings cluster) {
        boolean idempotent = cluster.acks().equals("all");
        return Map.ofEntries(
                Map.entry("acks", cluster.acks()),
                Map.entry("enable.idempotence", idempotent),
                Map.entry("max.in.flight.requests.per.connection", idempotent ? 5 : 1),
                Map.entry("retries", Integer.MAX_VALUE),
                Map.entry("delivery.timeout.ms", Integer.MAX_VALUE),
                Map.entry("max.block.ms", Integer.MAX_VALUE),
                Map.entry("metadata.max.idle.ms", Integer.MAX_VALUE),
                Map.entry("batch.size", cluster.batchBytes()));
    }
}
