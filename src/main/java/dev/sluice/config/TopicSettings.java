package dev.sluice.config;

import dev.sluice.message.Placement;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * One topic. {@code docs/configuration.md} explains each key.
 *
 * @param clusters where untagged messages go; if not given, to every cluster
 * @param ttlMillis 0 for none
 * @param maxBytes the topic's own quota, or {@link Long#MAX_VALUE}
 * @param partitions how many the Kafka listener shows, or 0 if it leaves the choice to the upstream
 * @param keyHash overrides the hash that the Kafka listener infers from a client's name
 * @param allowLocalWrites whether senders may use the topic although a table mirrors it
 * @param forwardsLatest whether a waiting message is skipped once a later one with its key waits too
 */
public record TopicSettings(
        Optional<List<String>> clusters,
        long retentionMillis,
        long localRetentionMillis,
        int priority,
        long ttlMillis,
        long maxBytes,
        boolean dropOldest,
        int partitions,
        Optional<Placement.Hash> keyHash,
        boolean allowLocalWrites,
        boolean forwardsLatest) {
    static final String KEYS =
            "clusters retention local-retention priority ttl max-size when-full partitions key-hash local-writes forward";
    static final TopicSettings DEFAULT = new TopicSettings(
            Optional.empty(),
            0,
            TimeUnit.HOURS.toMillis(24),
            0,
            0,
            Long.MAX_VALUE,
            false,
            0,
            Optional.empty(),
            false,
            false);

    /** Returns the number of partitions that the Kafka listener shows to clients. */
    public int advertisedPartitions() {
        return Math.max(1, partitions);
    }

    static ConfigSection section(ConfigFile file, String name) {
        return new ConfigSection(file, "sluice.topic." + name + ".");
    }

    /** Every key has a value that gives its default, with which a topic can undo what a pattern sets. */
    static TopicSettings read(ConfigFile file, String name, Set<String> known) {
        ConfigSection section = section(file, name);

        return new TopicSettings(
                clusters(section, known),
                section.millis("retention", DEFAULT.retentionMillis, 0),
                section.millis("local-retention", DEFAULT.localRetentionMillis, 0),
                (int) section.number("priority", 0, -1_000, 1_000),
                isOff(section, "ttl") ? 0 : section.millis("ttl", -1, 1),
                isOff(section, "max-size")
                        ? DEFAULT.maxBytes
                        : section.bytes("max-size", DEFAULT.maxBytes, 1 << 10, Long.MAX_VALUE),
                section.choice("when-full", "refuse", "drop-oldest").equals("drop-oldest"),
                isOff(section, "partitions") ? 0 : (int) section.number("partitions", 1, 1, 10_000),
                isOff(section, "key-hash")
                        ? Optional.empty()
                        : Optional.of(Placement.Hash.valueOf(section.choice("key-hash", "murmur2", "crc32", "fnv1a")
                                .toUpperCase(Locale.ROOT))),
                section.choice("local-writes", "refuse", "allow").equals("allow"),
                section.choice("forward", "all", "latest").equals("latest"));
    }

    private static boolean isOff(ConfigSection section, String key) {
        return section.text(key).map("none"::equalsIgnoreCase).orElse(true);
    }

    private static Optional<List<String>> clusters(ConfigSection section, Set<String> known) {
        if (section.file()
                .get(section.prefix() + "clusters")
                .filter(String::isEmpty)
                .isPresent()) {
            throw section.error(
                    "clusters", "is blank; write none for a local topic, or remove the key for all clusters");
        }
        if (section.text("clusters").equals(Optional.of("*"))) {
            return Optional.empty();
        }
        List<String> names = section.names("clusters");
        if (names.equals(List.of("none"))) {
            return Optional.of(List.of());
        }
        for (String cluster : names) {
            if (!known.contains(cluster)) {
                throw section.error("clusters", Settings.unknownCluster(cluster, known));
            }
        }
        return names.isEmpty() ? Optional.empty() : Optional.of(names);
    }
}
