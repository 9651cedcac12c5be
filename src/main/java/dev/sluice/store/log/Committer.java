package dev.sluice.store.log;

import dev.sluice.store.disk.RefusedException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;

/** Submits changes to the store's writer thread. Each returned future completes after the change is synced. */
public interface Committer {
    /** Submits a change, and returns its result. The change runs on the writer thread, and must not block. */
    <T> CompletableFuture<T> commit(Function<Commit, T> change);

    /** Submits a change that has no result. */
    default CompletableFuture<?> update(Consumer<Commit> change) {
        return commit(commit -> {
            change.accept(commit);
            return true;
        });
    }

    /**
     * Submits a change that is based on earlier reads. It is refused if the store was repaired since those reads.
     *
     * @param repairCount the value of {@link TopicLog#repairCount} before the reads
     */
    default CompletableFuture<?> updateUnlessRepaired(long repairCount, Consumer<Commit> change) {
        return update(commit -> {
            if (commit.repairCount() != repairCount) {
                throw new RefusedException("the store was repaired meanwhile");
            }
            change.accept(commit);
        });
    }
}
