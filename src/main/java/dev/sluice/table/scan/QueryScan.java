package dev.sluice.table.scan;

import dev.sluice.store.state.Row;
import dev.sluice.table.query.FieldPath;
import org.jspecify.annotations.Nullable;

/** A running query. One thread at a time may step through it, and any thread may close it. */
public sealed interface QueryScan extends AutoCloseable permits TableScan, CandidateScan, OrderedScan {
    /** Receives the results. */
    interface Visitor {
        /**
         * Returns false to end the step. The next step continues after this row.
         *
         * @param cursor the {@link Query#after} of a query that continues after this row
         */
        boolean visit(Row row, byte[] cursor);
    }

    /** Returns the field whose index the query uses, or null if it reads every row in its range of keys. */
    @Nullable
    FieldPath index();

    /**
     * Visits the next results, of which there may be none, within a few milliseconds. Returns whether there may be
     * more.
     */
    boolean step(Visitor visitor);

    @Override
    default void close() {}
}
