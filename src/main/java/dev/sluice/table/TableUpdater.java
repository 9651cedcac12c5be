package dev.sluice.table;

import java.util.concurrent.CompletableFuture;

/** What keeps a table up with its topic. */
sealed interface TableUpdater permits LocalTableUpdater, Mirror {
    /** Applies what a read must reflect. */
    default void beforeRead() {}

    /** Completes once the table reflects all that its topic holds now. */
    CompletableFuture<?> refresh();

    /** Starts afresh, since the store has lost some of the rows. */
    void recover();

    /** After this, the feeder writes nothing more. */
    void stop();
}
