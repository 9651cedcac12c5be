package dev.sluice.table.query;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.store.state.Row;
import dev.sluice.store.state.RowValue;
import java.util.List;

/**
 * Conditions that must all hold for a row. A row that is not JSON meets no condition. Not thread-safe, unless it is
 * empty.
 */
public final class Filter {
    public static final Filter NONE = new Filter(List.of());

    private static final int MAX_CONDITIONS = 32;

    private final Condition[] conditions;
    private final FieldReader reader = new FieldReader();

    private Filter(List<Condition> conditions) {
        this.conditions = conditions.toArray(Condition[]::new);
    }

    /** Throws an {@link InvalidMessageException} if a condition is malformed. */
    public static Filter parse(List<String> conditions) {
        if (conditions.size() > MAX_CONDITIONS) {
            throw new InvalidMessageException("where", "may be given at most " + MAX_CONDITIONS + " times");
        }
        return conditions.isEmpty()
                ? NONE
                : new Filter(conditions.stream().map(ConditionParser::parse).toList());
    }

    public boolean isEmpty() {
        return conditions.length == 0;
    }

    public List<Condition> conditions() {
        return List.of(conditions);
    }

    /** Returns false for a tombstone, even if there are no conditions. */
    public boolean matches(Row row) {
        if (isEmpty() || row.isTombstone()) {
            return !row.isTombstone();
        }
        reader.open(row);
        boolean matches = allHold() && reader.isJson();
        reader.close();
        return matches;
    }

    /** Returns false for most rows that do not match, and reads no more of them than it must. */
    public boolean mayMatch(RowValue row) {
        reader.open(row);
        boolean mayMatch = allHold();
        reader.close();
        return mayMatch;
    }

    private boolean allHold() {
        for (Condition condition : conditions) {
            if (!condition.holds(reader)) {
                return false;
            }
        }
        return true;
    }
}
