package dev.sluice.store.state;

import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.Database;
import dev.sluice.store.rocks.Keys;
import dev.sluice.store.rocks.RangeCursor;
import dev.sluice.store.rocks.RangeCursor.Access;
import dev.sluice.store.rocks.ReadSnapshot;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Queue;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Returns the rows of a snapshot in key order, and keeps one page of them in memory. Not thread-safe. */
public final class RowScan implements AutoCloseable {
    private static final int PAGE_BYTES = 32 << 10;

    // A page ends after some reading, even if the filter has passed no row. That amount doubles within these bounds.
    private static final int MIN_READ_BYTES_PER_PAGE = 256 << 10;
    private static final int MAX_READ_BYTES_PER_PAGE = 2 << 20;

    private static final int BUFFER_BYTES = 2 << 10;

    /** Reading a row costs about as much as reading this many more bytes. */
    private static final int ROW_COST_BYTES = 128;

    private final ReadSnapshot snapshot;
    private final Queue<Row> page = new ArrayDeque<>();
    private final int generation;
    private final @Nullable Predicate<RowValue> filter;
    private final byte[] to;
    private byte[] from;
    private long readBytes;

    /** Starts small, since many scans want only a few rows. */
    private int wantedBytes = PAGE_BYTES / 8;

    RowScan(Database database, int generation, KeyRange range, @Nullable Predicate<RowValue> filter) {
        this.generation = generation;
        this.filter = filter;
        this.from = RowFamily.rowKey(generation, range.from);
        this.to = range.to == null
                ? Keys.endOf(RowFamily.rowKey(generation, new byte[0]))
                : RowFamily.rowKey(generation, range.to);
        this.snapshot = new ReadSnapshot(database);
    }

    public @Nullable Row next() {
        return peek() == null ? null : page.remove();
    }

    public @Nullable Row peek() {
        if (needsRead()) {
            byte[] start = from;
            from = to;
            snapshot.read(
                    ColumnFamily.ROWS,
                    start,
                    to,
                    readBytes > PAGE_BYTES || filter != null ? Access.BULK : Access.FORWARD,
                    this::readPage);
            wantedBytes = PAGE_BYTES;
        }
        return page.peek();
    }

    /** Returns whether the next call of {@link #peek} reads from the disk. */
    public boolean needsRead() {
        return page.isEmpty() && Arrays.compareUnsigned(from, to) < 0;
    }

    /** Returns a measure of the work done so far, which includes the rows that the filter has left out. */
    public long readBytes() {
        return readBytes;
    }

    private void readPage(RangeCursor rows) {
        RowValue value = new RowValue();
        byte[] buffer = new byte[BUFFER_BYTES];
        long maxReadBytes = readBytes + Math.max(MIN_READ_BYTES_PER_PAGE, Math.min(MAX_READ_BYTES_PER_PAGE, readBytes));
        int pageBytes = 0;
        while (rows.next()) {
            int length = rows.value(buffer);
            byte[] encoded = length <= buffer.length ? buffer : rows.value();
            readBytes += length + ROW_COST_BYTES;
            boolean isLast = readBytes >= maxReadBytes;
            if (isLast || filter == null || filter.test(value.of(encoded))) {
                byte[] key = rows.key();
                page.add(new Row(
                        Arrays.copyOfRange(key, Integer.BYTES, key.length),
                        length <= buffer.length ? Arrays.copyOf(buffer, length) : encoded));
                pageBytes += length;
                if (isLast || pageBytes >= wantedBytes) {
                    from = Keys.successor(key);
                    return;
                }
            }
        }
    }

    /** Frees the page. Its remaining rows are read again when they are needed. */
    public void pause() {
        if (!page.isEmpty()) {
            from = RowFamily.rowKey(generation, page.element().key());
            page.clear();
        }
    }

    @Override
    public void close() {
        page.clear();
        snapshot.close();
    }
}
