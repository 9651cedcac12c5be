package dev.sluice.intake;

import dev.sluice.config.ClusterSettings;
import dev.sluice.config.Settings;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.text.Text;
import dev.sluice.store.log.TopicState;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Resolves the cluster tags of messages against the configuration. */
final class TagResolver {
    private final Settings settings;
    /** For each cluster that is reached by geo-replication, the configured clusters that replicate to it. */
    private final Map<String, Set<String>> reachedBy = new TreeMap<>();

    TagResolver(Settings settings) {
        this.settings = settings;
        for (ClusterSettings cluster : settings.clusters().values()) {
            cluster.reaches()
                    .forEach(remote -> reachedBy
                            .computeIfAbsent(remote, unused -> new TreeSet<>())
                            .add(cluster.name()));
        }
    }

    /** Returns the clusters that the topic's untagged messages go to. */
    List<String> defaults(String topic, @Nullable TopicState state) {
        boolean waits = settings.clusters().isEmpty()
                && settings.topic(topic).clusters().isEmpty();
        return waits ? List.of(TopicState.placeholder(state)) : settings.clustersOf(topic);
    }

    boolean hasSameRules(Settings other) {
        return settings.clusters().equals(other.clusters())
                && settings.topics().equals(other.topics())
                && settings.topicPatterns().equals(other.topicPatterns());
    }

    boolean isCluster(String tag) {
        return settings.clusters().containsKey(tag);
    }

    /** Returns whether a tag names a cluster that is reached only by geo-replication. */
    boolean isReached(String tag) {
        return reachedBy.containsKey(tag) && !isCluster(tag);
    }

    void check(List<String> tags) {
        for (String tag : tags) {
            if (isCluster(tag)) {
                continue;
            }
            Set<String> gateways = reachedBy.get(tag);
            if (gateways == null) {
                Set<String> known = new TreeSet<>(settings.clusters().keySet());
                known.addAll(reachedBy.keySet());
                throw new InvalidMessageException("clusters", Settings.unknownCluster(tag, known));
            }
            if (tags.stream().noneMatch(gateways::contains)) {
                throw new InvalidMessageException(
                        "clusters",
                        Text.quote(tag) + " is reached through " + String.join(" or ", gateways)
                                + ", so name that too");
            }
        }
    }
}
