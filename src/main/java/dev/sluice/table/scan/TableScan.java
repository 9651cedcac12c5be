package dev.sluice.table.scan;

import dev.sluice.store.state.KeyRange;
import dev.sluice.store.state.Row;
import dev.sluice.table.query.FieldPath;
import dev.sluice.table.query.Filter;
import dev.sluice.table.query.Query;
import dev.sluice.table.rows.RowIterator;
import dev.sluice.table.rows.TableRows;
import org.jspecify.annotations.Nullable;

/** Runs a query in key order by reading every row in its range. */
final class TableScan implements QueryScan {
    private final TableRows rows;
    private final Filter filter;
    private KeyRange unread;
    private boolean started;

    TableScan(TableRows rows, Query query) {
        this.rows = rows;
        this.filter = query.filter();
        this.unread = query.unreadKeys();
    }

    @Override
    public @Nullable FieldPath index() {
        return null;
    }

    @Override
    public boolean step(Visitor visitor) {
        try (RowIterator iterator = rows.iterator(unread, filter)) {
            rows.checkNotDeleted();
            if (!started) {
                // The caller learns early that the query is a long one, and can let other work go first.
                iterator.shortenStep();
                started = true;
            }
            for (boolean wantsMore = true; wantsMore && iterator.seek(); ) {
                Row row = iterator.next();
                if (row == null) {
                    return false;
                }
                wantsMore = visitor.visit(row, row.key());
            }
            unread = unread.after(iterator.lastKey());
            return true;
        }
    }
}
