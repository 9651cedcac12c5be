package dev.sluice.table.query;

import java.util.List;

/** One comparison of a filter, such as {@code /price<2.5}. It holds if the field has a value in one of its ranges. */
public final class Condition {
    /** A condition of the kind {@link #NOT_EQUAL} holds instead if the field exists, and has no value in the ranges. */
    public enum Kind {
        /** Each range is a single value. */
        EQUAL,
        NOT_EQUAL,
        /** There is one range. */
        RANGE
    }

    private final FieldPath field;
    private final Kind kind;
    private final ValueRange[] ranges;

    /** No more of a value than the longest bound is needed to compare it. */
    private final int maxValueBytes;

    Condition(FieldPath field, Kind kind, List<ValueRange> ranges) {
        this.field = field;
        this.kind = kind;
        this.ranges = ranges.toArray(ValueRange[]::new);
        this.maxValueBytes = ranges.stream()
                .mapToInt(range -> Math.max(range.from().length, range.to().length))
                .reduce(ValueEncoding.MAX_INDEXED_BYTES, Math::max);
    }

    public FieldPath field() {
        return field;
    }

    public Kind kind() {
        return kind;
    }

    public List<ValueRange> ranges() {
        return List.of(ranges);
    }

    boolean holds(FieldReader row) {
        return row.seek(field) && hasValueInRanges(row) == (kind != Kind.NOT_EQUAL);
    }

    private boolean hasValueInRanges(FieldReader row) {
        while (row.advance(maxValueBytes)) {
            for (ValueRange range : ranges) {
                if (range.contains(row.value())) {
                    return true;
                }
            }
        }
        return false;
    }
}
