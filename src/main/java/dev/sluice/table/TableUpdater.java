package dev.sluice.table;

import java.util.concurrent.CompletableFuture;

/** Keeps a table up to date with its topic. */
sealed interface TableUpdater permits LocalTableUpdater, Mirror {
    /** See {@link Table#catchUp}. */
    CompletableFuture<Freshness> catchUp();

    /** Completes once the table reflects everything that its topic contains now. */
    CompletableFuture<?> refresh();

    /** See {@link Table#rebuild}. */
    CompletableFuture<?> rebuild();

    /** Called after a repair of the store has lost rows. It must not block. */
    default void onRowsLost() {}

    /** Stops following the topic. */
    void stop();
}
