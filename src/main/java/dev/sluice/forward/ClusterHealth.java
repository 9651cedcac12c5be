package dev.sluice.forward;

import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.budget.MonthlyBudget;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.BooleanSupplier;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * The state and errors of one cluster, for the status and the log. A failure is logged when it begins and when it ends,
 * not at each retry.
 */
public final class ClusterHealth {
    private static final Logger LOG = Logger.getLogger(ClusterHealth.class);

    private final String cluster;
    private final BooleanSupplier throttled;
    private final BooleanSupplier overBudget;
    private final Map<String, String> blockedTopics = new ConcurrentSkipListMap<>();
    private volatile @Nullable UpstreamException failure;
    private volatile ClusterState activity = ClusterState.IDLE;

    ClusterHealth(String cluster, BooleanSupplier throttled, BooleanSupplier overBudget) {
        this.overBudget = overBudget;
        this.throttled = throttled;
        this.cluster = cluster;
    }

    public ClusterState state() {
        UpstreamException current = failure;
        if (activity == ClusterState.PAUSED) {
            return activity;
        }
        if (current == null && blockedTopics.isEmpty()) {
            return overBudget.getAsBoolean() ? ClusterState.OVER_BUDGET : activity;
        }
        return current != null && current.scope() == UpstreamException.Scope.LINK
                ? ClusterState.OFFLINE
                : ClusterState.BLOCKED;
    }

    public @Nullable String error() {

        UpstreamException current = failure;
        return current != null
                ? current.reason()
                : blockedTopics.entrySet().stream()
                        .map(topic -> "topic " + topic.getKey() + ": " + topic.getValue())
                        .findFirst()
                        .orElseGet(this::limitReached);
    }

    private @Nullable String limitReached() {
        if (overBudget.getAsBoolean()) {
            return MonthlyBudget.SPENT;
        }
        return throttled.getAsBoolean() ? "the broker's quota throttles this agent" : null;
    }

    /** Returns why this particular topic is blocked, or null if it is not. */
    public @Nullable String errorOf(String topic) {
        return blockedTopics.get(topic);
    }

    /** Returns why this topic's messages cannot be sent, be it the topic's fault or the whole cluster's, or null. */
    public @Nullable String obstacleTo(String topic) {
        UpstreamException current = failure;
        if (activity == ClusterState.PAUSED) {
            return "the cluster is paused";
        }
        return current != null ? current.reason() : errorOf(topic);
    }

    /** Sets the state that applies while there is no failure. A pause hides failures. */
    void activity(ClusterState state) {
        activity = state;
    }

    void clusterFailed(UpstreamException cause) {
        UpstreamException earlier = failure;
        failure = cause;
        if (earlier == null
                || (earlier.scope() == UpstreamException.Scope.LINK && cause.scope() != UpstreamException.Scope.LINK)) {
            LOG.warnf(
                    "Cluster %s is %s: %s. Its messages are kept until it is back.", cluster, state(), cause.reason());
        }
    }

    void topicFailed(String topic, String reason) {
        if (blockedTopics.put(topic, reason) == null) {
            LOG.warnf("Topic %s is blocked at cluster %s: %s. Its messages are kept.", topic, cluster, reason);
        }
    }

    /** Records any response from the cluster, even one that refuses a topic. */
    void clusterResponded() {
        if (failure != null) {
            failure = null;
            LOG.infof("Cluster %s is back", cluster);
        }
    }

    void topicDelivered(String topic) {
        clusterResponded();
        if (blockedTopics.remove(topic) != null) {
            LOG.infof("Topic %s flows to cluster %s again", topic, cluster);
        }
    }

    boolean hasClusterFailure() {
        return failure != null;
    }

    /** Clears the cluster's error, which nothing would update while the budget allows no retry. */
    void retriesSuspended() {
        failure = null;
    }

    /** Clears old errors: with nothing to send there are no retries, so the errors would never be updated. */
    void topicDrained(String topic, boolean wasLastActiveTopic) {
        blockedTopics.remove(topic);
        if (wasLastActiveTopic) {
            failure = null;
        }
    }
}
