package dev.sluice.table.scan;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.text.Text;
import dev.sluice.runtime.MemoryPool;
import dev.sluice.store.Store;
import dev.sluice.store.state.Row;
import dev.sluice.store.state.RowKey;
import dev.sluice.table.index.Index;
import dev.sluice.table.index.IndexSet;
import dev.sluice.table.query.FieldPath;
import dev.sluice.table.query.Query;
import dev.sluice.table.rows.QueryUnavailableException;
import dev.sluice.table.rows.TableRows;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Chooses how to run a query. It keeps no statistics, and instead counts a bounded number of entries in each index. */
public final class QueryPlanner {
    /** The most keys that are sorted in memory. With more, a scan of all rows is rarely much slower. */
    private static final int MAX_SORTED_KEYS = 32_768;

    /** Sorting by another field has to read the rows first, and so takes fewer. */
    private static final int MAX_SORTED_ROWS = 2_048;

    private static final long MAX_SORTED_ROW_BYTES = 8 << 20;
    private static final int FIRST_COUNT = 8;
    private static final int COUNT_GROWTH = 16;

    private final Store store;
    private final TableRows rows;
    private final Query query;

    private QueryPlanner(Store store, TableRows rows, Query query) {
        this.store = store;
        this.rows = rows;
        this.query = query;
    }

    /**
     * Starts a query, which may read from the disk for some tens of milliseconds.
     *
     * @param limit how many rows the caller will take at most
     * @throws InvalidMessageException if the sort field has no index
     * @throws QueryUnavailableException if its index is still being built
     */
    public static QueryScan start(Store store, TableRows rows, Query query, long limit) {
        QueryPlanner planner = new QueryPlanner(store, rows, query);
        FieldPath order = query.order();
        return order == null ? planner.inKeyOrder(limit) : planner.sortedBy(order, limit);
    }

    private QueryScan inKeyOrder(long limit) {
        IndexLookup best = mostSelective(MAX_SORTED_KEYS);
        if (best != null && best.hasEquality()) {
            return new IndexScan(rows, query, best, limit);
        }
        QueryScan sorted = best == null ? null : tryList(best, best.collectKeys(MAX_SORTED_KEYS));
        return sorted != null ? sorted : new TableScan(rows, query);
    }

    private QueryScan sortedBy(FieldPath order, long limit) {
        checkSortable(order);
        IndexLookup best = mostSelective(MAX_SORTED_ROWS);
        CandidateScan sorted = best == null || best.isSortField() ? null : trySortingRows(best);
        CandidateScan byPosition = sorted != null ? sorted : new IndexScan(rows, query, lookup(order), limit);
        return new OrderedScan(byPosition, store.memory().queries(), limit);
    }

    private void checkSortable(FieldPath order) {
        IndexSet indexes = rows.served().indexes();
        Index index = indexes.find(order);
        String name = Text.quote(order.toString());
        if (index == null) {
            String known = indexes.states().isEmpty()
                    ? "none"
                    : Text.printable(String.join(", ", indexes.states().keySet()));
            throw new InvalidMessageException(
                    "order", name + " has no index; add it to the table's setting indexes, which has " + known);
        }
        if (index.state() == Index.State.UNUSABLE) {
            throw new InvalidMessageException(
                    "order", "the index on " + name + " is unusable, because a row's key was too long for it");
        }
        if (index.state() == Index.State.BUILDING) {
            throw QueryUnavailableException.building(order);
        }
    }

    /** Returns the lookup with the fewest entries. If all have more than {@code maxEntries}, it prefers an equality. */
    private @Nullable IndexLookup mostSelective(int maxEntries) {
        List<IndexLookup> usable = new ArrayList<>();
        for (Index index : rows.served().indexes().all()) {
            FieldPath field = index.field();
            if (field != null && index.state() == Index.State.READY) {
                usable.add(lookup(field));
            }
        }
        usable.removeIf(lookup -> !lookup.hasConditions());
        for (int max = FIRST_COUNT; usable.size() > 1 && max <= maxEntries; max *= COUNT_GROWTH) {
            IndexLookup best = fewestBelow(usable, max);
            if (best != null) {
                return best;
            }
        }
        return usable.stream()
                .min(Comparator.comparing(lookup -> !lookup.hasEquality()))
                .orElse(null);
    }

    private static @Nullable IndexLookup fewestBelow(List<IndexLookup> lookups, int max) {
        IndexLookup best = null;
        int fewest = max;
        for (IndexLookup lookup : lookups) {
            int count = lookup.countUpTo(fewest);
            if (count < fewest) {
                best = lookup;
                fewest = count;
            }
        }
        return best;
    }

    private @Nullable CandidateScan trySortingRows(IndexLookup lookup) {
        PositionPage keys = lookup.collectKeys(MAX_SORTED_ROWS);
        if (!keys.isComplete()) {
            return null;
        }
        PositionPage sorted = new PositionPage(query.positionOrder(), MAX_SORTED_ROWS);
        long bytes = 0;
        for (byte[] key : keys.positions()) {
            Row row = rows.get(new RowKey(key));
            bytes += row == null ? 0 : row.heapBytes();
            if (bytes > MAX_SORTED_ROW_BYTES) {
                return null;
            }
            if (row != null && query.filter().matches(row)) {
                sorted.add(query.positionOf(row));
            }
        }
        return tryList(lookup, sorted);
    }

    /** Returns null if there are too many positions, or no memory to keep them for as long as the client takes. */
    private @Nullable CandidateScan tryList(IndexLookup lookup, PositionPage page) {
        MemoryPool.Reservation memory =
                page.isComplete() ? store.memory().queries().tryReserve(page.bytes()) : null;
        return memory == null
                ? null
                : new SortedListScan(rows, query, lookup.field(), List.copyOf(page.positions()), memory);
    }

    private IndexLookup lookup(FieldPath field) {
        return new IndexLookup(rows, store.rows().indexes(), query, field);
    }
}
