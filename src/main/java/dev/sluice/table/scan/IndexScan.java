package dev.sluice.table.scan;

import dev.sluice.table.query.Query;
import dev.sluice.table.rows.TableRows;

/**
 * Follows an index whose entries are already in the query's order: the index of the sort field, or that of a field
 * which must equal a value, since the entries of one value are in key order.
 */
final class IndexScan extends CandidateScan {
    private static final int PAGE_POSITIONS = 512;

    private final IndexLookup lookup;
    private int pagePositions;

    /** @param limit how many rows the client wants, which spares a small query from reading a whole page */
    IndexScan(TableRows rows, Query query, IndexLookup lookup, long limit) {
        super(rows, query, lookup.field());
        this.lookup = lookup;
        this.pagePositions = (int) Math.max(1, Math.min(PAGE_POSITIONS, limit));
    }

    @Override
    Candidates nextCandidates() {
        PositionPage page = lookup.readPage(after, pagePositions);
        pagePositions = PAGE_POSITIONS;
        return new Candidates(page.positions(), page.isComplete());
    }
}
