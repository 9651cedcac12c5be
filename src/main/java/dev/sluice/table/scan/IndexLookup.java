package dev.sluice.table.scan;

import dev.sluice.message.internal.ByteWriter;
import dev.sluice.store.state.IndexStore;
import dev.sluice.store.state.KeyRange;
import dev.sluice.table.index.Index;
import dev.sluice.table.query.Condition;
import dev.sluice.table.query.Condition.Kind;
import dev.sluice.table.query.FieldPath;
import dev.sluice.table.query.Query;
import dev.sluice.table.query.ValueRange;
import dev.sluice.table.rows.Generation;
import dev.sluice.table.rows.QueryUnavailableException;
import dev.sluice.table.rows.TableRows;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads from one field's index the candidates for a query, and adds those that are not yet saved. */
final class IndexLookup {
    private final TableRows rows;
    private final IndexStore store;
    private final Query query;
    private final FieldPath field;
    private final List<Condition> conditions;
    private final @Nullable Condition equality;

    IndexLookup(TableRows rows, IndexStore store, Query query, FieldPath field) {
        this.rows = rows;
        this.store = store;
        this.query = query;
        this.field = field;
        this.conditions = query.filter().conditions().stream()
                .filter(condition -> condition.field().equals(field) && condition.kind() != Kind.NOT_EQUAL)
                .toList();
        this.equality = conditions.stream()
                .filter(condition -> condition.kind() == Kind.EQUAL)
                .findFirst()
                .orElse(null);
    }

    FieldPath field() {
        return field;
    }

    boolean hasConditions() {
        return !conditions.isEmpty();
    }

    boolean hasEquality() {
        return equality != null;
    }

    boolean isSortField() {
        return field.equals(query.order());
    }

    /** Counts the entries that the query would have to read, up to a maximum. */
    int countUpTo(int max) {
        Generation generation = rows.served();
        Index index = readyIndex(generation);
        int[] count = {0};
        for (ValueRange range : ranges(index)) {
            store.scan(generation.number(), index.id(), range.from(), range.to(), false, entry -> ++count[0] < max);
        }
        return Math.min(max, count[0]);
    }

    /** Returns the keys of all candidates, in key order, unless the page is too small for them. */
    PositionPage collectKeys(int maxKeys) {
        return read(Arrays::compareUnsigned, maxKeys, (generation, index, page) -> {
            UnsavedMatches.forEach(generation, query.filter(), index, equality, row -> page.add(row.key()));
            for (ValueRange range : ranges(index)) {
                store.scan(
                        generation.number(),
                        index.id(),
                        range.from(),
                        range.to(),
                        false,
                        entry -> page.add(Query.keyOfEntry(entry)) && page.isComplete());
            }
        });
    }

    /** Returns the first positions after the given one. The field must be the sort field, or else have an equality. */
    PositionPage readPage(byte @Nullable [] after, int maxPositions) {
        return read(query.positionOrder(), maxPositions, (generation, index, page) -> {
            UnsavedMatches.forEach(generation, query.filter(), index, equality, row -> {
                byte[] position = query.positionOf(row);
                if (query.keys().contains(row.key())
                        && (after == null || query.positionOrder().compare(position, after) > 0)) {
                    page.add(position);
                }
            });
            for (ValueRange range : ranges(index)) {
                ValueRange unread = isSortField() ? entriesAfter(range, after) : keysAfter(range, after);
                store.scan(
                        generation.number(),
                        index.id(),
                        unread.from(),
                        unread.to(),
                        query.descending(),
                        entry -> page.add(isSortField() ? entry : Query.keyOfEntry(entry)));
            }
        });
    }

    private ValueRange entriesAfter(ValueRange range, byte @Nullable [] after) {
        if (after == null) {
            return range;
        }
        return range.intersect(
                query.descending()
                        ? new ValueRange(range.from(), after)
                        : new ValueRange(KeyRange.ALL.after(after).start(), range.to()));
    }

    /** Narrows the entries of a single value to the keys that are still wanted. */
    private ValueRange keysAfter(ValueRange value, byte @Nullable [] after) {
        KeyRange keys = after == null ? query.keys() : query.keys().after(after);
        byte[] end = keys.end();
        return new ValueRange(concat(value.from(), keys.start()), end == null ? value.to() : concat(value.from(), end));
    }

    private static byte[] concat(byte[] value, byte[] key) {
        return new ByteWriter(value.length + key.length).raw(value).raw(key).array();
    }

    /**
     * Must follow the reading of the unsaved rows, so that any array that is no longer among them is known to the
     * index.
     */
    private List<ValueRange> ranges(Index index) {
        boolean hasArrays = index.hasArrays();
        if (conditions.isEmpty() || (hasArrays && isSortField())) {
            // An array may be sorted by another element than the one that meets the condition.
            return List.of(ValueRange.ALL);
        }
        List<ValueRange> ranges = new ArrayList<>((equality != null ? equality : conditions.get(0)).ranges());
        if (hasArrays) {
            ranges.add(ValueRange.UNLISTED);
        } else if (equality == null) {
            // Only without arrays must all conditions hold for the same value.
            conditions.forEach(other ->
                    ranges.set(0, ranges.get(0).intersect(other.ranges().get(0))));
        }
        return ranges.stream().map(ValueRange::inIndex).toList();
    }

    private interface PageReader {
        void fill(Generation generation, Index index, PositionPage page);
    }

    /**
     * Reads again if a rebuild or a repair has replaced the index meanwhile, since its entries may have been deleted.
     */
    private PositionPage read(Comparator<byte[]> order, int maxPositions, PageReader reader) {
        while (true) {
            Generation generation = rows.served();
            Index index = readyIndex(generation);
            PositionPage page = new PositionPage(order, maxPositions);
            reader.fill(generation, index, page);
            if (index.equals(readyIndex(rows.served()))) {
                return page;
            }
        }
    }

    private Index readyIndex(Generation generation) {
        Index index = generation.indexes().find(field);
        if (index == null || index.state() != Index.State.READY) {
            throw QueryUnavailableException.building(field);
        }
        return index;
    }
}
