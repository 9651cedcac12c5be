package dev.sluice.upstream;

import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The part of a checkpoint that tells how a mirror's load has gone. A load that may have missed a delete is repeated:
 * at once the first time, and then after growing delays, because the cause may be a link that is always too slow.
 */
public final class LoadHistory {
    private static final int MAX_DOUBLINGS = 7;

    /** Set once the load has reached the end of the topic. */
    public boolean complete;

    public boolean mayHaveMissedDelete;
    /** How many loads in a row, before this one, may have missed a delete. */
    public int doubtfulLoads;
    /** When this load was complete, by the store's clock. */
    public long completedAt;

    /** Records that this load begins in order to replace an earlier one. */
    public void replace(LoadHistory earlier) {
        doubtfulLoads = earlier.mayHaveMissedDelete ? earlier.doubtfulLoads + 1 : 0;
    }

    public void onEndReached(long now) {
        completedAt = complete ? completedAt : now;
        complete = true;
    }

    /** Throws a {@link CheckpointOutdatedException} with this cause, if it is time to repeat the load */
    public void throwIfReloadIsDue(long now, String cause) {
        if (complete && mayHaveMissedDelete && now - completedAt >= TimeUnit.HOURS.toMillis(reloadDelayHours())) {
            throw new CheckpointOutdatedException(cause);
        }
    }

    /** Returns what a user is told of a load that may have missed a delete for this cause, or null if it has not. */
    public @Nullable String missedDeleteReason(String cause) {
        if (!mayHaveMissedDelete) {
            return null;
        }
        return cause + ", so it may have missed a delete; it loads again "
                + (doubtfulLoads == 0 ? "soon" : "after " + reloadDelayHours() + " h");
    }

    private long reloadDelayHours() {
        return doubtfulLoads == 0 ? 0 : 1L << Math.min(doubtfulLoads - 1, MAX_DOUBLINGS);
    }

    /** Returns whether the rows of both loads can be trusted to the same degree. */
    public boolean agreesWith(LoadHistory other) {
        return complete == other.complete && mayHaveMissedDelete == other.mayHaveMissedDelete;
    }
}
