package dev.sluice.config;

import dev.sluice.message.Names;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * One topic. {@code docs/configuration.md} explains each key.
 *
 * @param clusters where untagged messages go; if not given, to every cluster
 * @param ttlMillis 0 for none
 */
public record TopicSettings(
        Optional<List<String>> clusters,
        long retentionMillis,
        long localRetentionMillis,
        int priority,
        long ttlMillis) {
    static final TopicSettings DEFAULT = new TopicSettings(Optional.empty(), 0, TimeUnit.HOURS.toMillis(24), 0, 0);

    static TopicSettings read(ConfigFile file, String name, Set<String> known) {
        Section section = new Section(file, "sluice.topic." + name + ".");
        section.checked("clusters", () -> Names.check("", name));
        return new TopicSettings(
                clusters(section, known),
                section.millis("retention", DEFAULT.retentionMillis, 0),
                section.millis("local-retention", DEFAULT.localRetentionMillis, 0),
                (int) section.number("priority", 0, -1_000, 1_000),
                Math.max(0, section.millis("ttl", -1, 1)));
    }

    private static Optional<List<String>> clusters(Section section, Set<String> known) {
        if (section.file()
                .get(section.prefix() + "clusters")
                .filter(String::isEmpty)
                .isPresent()) {
            throw section.problem(
                    "clusters", "is blank; write none for a local topic, or remove the key for all clusters");
        }
        List<String> names = section.names("clusters");
        if (names.equals(List.of("none"))) {
            return Optional.of(List.of());
        }
        for (String cluster : names) {
            if (!known.contains(cluster)) {
                throw section.problem("clusters", Settings.unknownCluster(cluster, known));
            }
        }
        return names.isEmpty() ? Optional.empty() : Optional.of(names);
    }
}
