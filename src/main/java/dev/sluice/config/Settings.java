package dev.sluice.config;

import dev.sluice.message.Names;
import dev.sluice.message.Text;
import io.smallrye.common.net.HostName;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;

/** The whole configuration, checked. */
public record Settings(
        String name,
        Endpoint http,
        ListenerSettings kafka,
        Access access,
        Path storePath,
        long maxStoreBytes,
        int maxMessageBytes,
        Map<String, ClusterSettings> clusters,
        Map<String, TopicSettings> topics,
        Map<String, TableSettings> tables) {
    static final String KEYS = "name max-message-size store.path store.max-size";

    /** Quarkus's other ways in, as the environment spells them, with or without a profile. */
    private static final String SIDE_DOORS =
            "(_[A-Z]+_)?QUARKUS_(HTTP_(SSL|TLS_|INSECURE_REQUESTS|DOMAIN_SOCKET|PROXY)|MANAGEMENT_).*";

    /** No setting allows a larger message. */
    public static final int MESSAGE_BYTES_CEILING = 16 << 20;

    public static Settings read(ConfigFile file) {
        Schema.refuseUnknownKeys(file);
        Section top = new Section(file, "sluice.");
        String name = top.plainText("name")
                .map(given -> top.checked("name", () -> Names.check("", given)))
                .orElseGet(HostName::getHostName);
        Access access = Access.read(file);
        Endpoint http = Endpoint.read(file);
        access.checkHost("quarkus.http.host", http.host());
        Stream.concat(file.keys().stream(), file.variables().stream())
                .filter(key -> ConfigFile.variable(key).matches(SIDE_DOORS))
                .findFirst()
                .ifPresent(key -> {
                    throw new ConfigException(
                            key,
                            "would get round the agent's own access rules; for TLS, set sluice.tls.certificate-file");
                });
        Map<String, ClusterSettings> clusters =
                each(file, "cluster", cluster -> ClusterSettings.read(file, cluster, name));
        return new Settings(
                name,
                http,
                ListenerSettings.read(file, access),
                access,
                storePath(file),
                top.bytes("store.max-size", 1L << 30, 1 << 20, Long.MAX_VALUE),
                (int) top.bytes("max-message-size", 8 << 20, 1, MESSAGE_BYTES_CEILING),
                clusters,
                each(file, "topic", topic -> TopicSettings.read(file, topic, clusters.keySet())),
                each(file, "table", table -> TableSettings.read(file, table, clusters)));
    }

    public static Path storePath(ConfigFile file) {
        return new Section(file, "sluice.").path("store.path").orElse(Path.of("data"));
    }

    public TopicSettings topic(String topic) {
        return topics.getOrDefault(topic, TopicSettings.DEFAULT);
    }

    /** Where a topic's untagged messages go. */
    public List<String> clustersOf(String topic) {
        return topic(topic).clusters().orElseGet(() -> List.copyOf(clusters.keySet()));
    }

    public static String unknownCluster(String cluster, Collection<String> known) {
        return "no cluster is named " + Text.quote(cluster) + "; "
                + (known.isEmpty() ? "none is configured" : "the known ones are " + String.join(", ", known));
    }

    private static <T> Map<String, T> each(ConfigFile file, String kind, Function<String, T> read) {
        Map<String, T> all = new TreeMap<>();
        Schema.names(file, kind).forEach(name -> all.put(name, read.apply(name)));
        return all;
    }
}
