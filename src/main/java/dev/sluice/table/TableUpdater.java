package dev.sluice.table;

import java.util.concurrent.CompletableFuture;

/** Keeps a table up to date with its topic. */
sealed interface TableUpdater permits LocalTableUpdater, Mirror {
    /** See {@link Table#catchUp}. */
    CompletableFuture<Freshness> catchUp();

    /** Completes once the table reflects everything that its topic contains now. */
    CompletableFuture<?> refresh();

    /** See {@link Table#rebuild}. */
    default CompletableFuture<?> rebuild() {
        throw new TableConflictException(
                "only a mirror can be rebuilt, because a local topic does not keep its messages");
    }

    /** Called after a repair of the store has lost rows. It must not block. */
    default void onRowsLost() {}

    /** Stops following the topic. */
    void stop();
}
