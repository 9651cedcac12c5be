package dev.sluice.monitor;

import dev.sluice.forward.ClusterState;
import dev.sluice.upstream.budget.BudgetStatus;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The status of one cluster that is configured, or that still has messages.
 *
 * @param error why messages are not being delivered, if there is a reason
 * @param backlog the totals of all of the cluster's lanes
 * @param sentBytes the bytes written to the cluster's connections, across restarts
 * @param receivedBytes the bytes read from them
 * @param lanes by topic
 * @param worstLanes at least the lanes that are blocked, and the few with the largest backlogs. Going through these is
 *     cheap, however many lanes there are.
 * @param reportError why the last status report could not be published to the cluster
 * @param budget null unless the cluster has a monthly budget
 */
public record ClusterStatus(
        ClusterState state,
        @Nullable String error,
        Backlog backlog,
        long sentBytes,
        long receivedBytes,
        Map<String, LaneStatus> lanes,
        Map<String, LaneStatus> worstLanes,
        @Nullable String reportError,
        @Nullable BudgetStatus budget) {

    /** For lanes that are all in memory. */
    public ClusterStatus(
            ClusterState state,
            @Nullable String error,
            Backlog backlog,
            long sentBytes,
            long receivedBytes,
            Map<String, LaneStatus> lanes,
            @Nullable String reportError,
            @Nullable BudgetStatus budget) {
        this(state, error, backlog, sentBytes, receivedBytes, lanes, lanes, reportError, budget);
    }
}
