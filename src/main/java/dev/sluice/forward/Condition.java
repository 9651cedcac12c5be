package dev.sluice.forward;

import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** How a cluster is doing, for status and the log. A trouble is logged when it begins and ends, not at each try. */
public final class Condition {
    private static final Logger LOG = Logger.getLogger(Condition.class);

    private final String cluster;
    private final Map<String, String> blockedTopics = new ConcurrentSkipListMap<>();
    private volatile @Nullable Fault fault;
    private volatile String activity = "idle";

    Condition(String cluster) {
        this.cluster = cluster;
    }

    /** One of idle, connecting, connected, paused, offline and blocked. */
    public String state() {
        Fault current = fault;
        if (activity.equals("paused") || (current == null && blockedTopics.isEmpty())) {
            return activity;
        }
        return current != null && current.scope() == Fault.Scope.LINK ? "offline" : "blocked";
    }

    public @Nullable String error() {
        Fault current = fault;
        return current != null
                ? current.reason()
                : blockedTopics.entrySet().stream()
                        .map(topic -> "topic " + topic.getKey() + ": " + topic.getValue())
                        .findFirst()
                        .orElse(null);
    }

    /** Why this topic alone cannot be delivered, if that is so. */
    public @Nullable String errorOf(String topic) {
        return blockedTopics.get(topic);
    }

    void activity(String name) {
        activity = name;
    }

    void clusterFailed(Fault cause) {
        Fault earlier = fault;
        fault = cause;
        if (earlier == null || (earlier.scope() == Fault.Scope.LINK && cause.scope() != Fault.Scope.LINK)) {
            LOG.warnf(
                    "Cluster %s is %s: %s. Its messages are kept until it is back.", cluster, state(), cause.reason());
        }
    }

    void topicFailed(String topic, String reason) {
        if (blockedTopics.put(topic, reason) == null) {
            LOG.warnf("Topic %s is blocked at cluster %s: %s. Its messages are kept.", topic, cluster, reason);
        }
    }

    /** The cluster has answered, if only to refuse a topic. */
    void reached() {
        if (fault != null) {
            fault = null;
            LOG.infof("Cluster %s is back", cluster);
        }
    }

    void delivered(String topic) {
        reached();
        if (blockedTopics.remove(topic) != null) {
            LOG.infof("Topic %s flows to cluster %s again", topic, cluster);
        }
    }

    /** With nothing to send, nothing is tried, and an old trouble says nothing about the present. */
    void drained(String topic, boolean last) {
        blockedTopics.remove(topic);
        if (last) {
            fault = null;
        }
    }
}
