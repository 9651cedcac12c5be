package dev.sluice.table;

import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.TableEvent.Kind;
import dev.sluice.store.state.Row;
import dev.sluice.table.rows.RowIterator;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Produces the puts and deletes that turn a table's old rows into its rebuilt ones. */
record RebuildDiff(RowIterator before, RowIterator after) {
    @Nullable
    WatchEvent next() {
        while (before.seek() && after.seek()) {
            Row old = before.peek();
            Row fresh = after.peek();
            if (old != null && (fresh == null || RowIterator.BY_KEY.compare(old, fresh) < 0)) {
                before.next();
                return new WatchEvent.RowEvent(Kind.DELETE, old.deleted());
            }
            if (fresh == null) {
                return null;
            }
            after.next();
            boolean sameKey = old != null && Arrays.equals(old.key(), fresh.key());
            if (sameKey) {
                before.next();
            }
            if (old == null || !sameKey || !isSame(old.message(), fresh.message())) {
                return new WatchEvent.RowEvent(Kind.PUT, fresh);
            }
        }
        return new WatchEvent.Searching();
    }

    private static boolean isSame(StoredMessage a, StoredMessage b) {
        return a.getPosition() == b.getPosition()
                && a.getPublishTime() == b.getPublishTime()
                && Arrays.equals(a.getData(), b.getData());
    }

    void pause() {
        before.pause();
        after.pause();
    }

    void close() {
        before.close();
        after.close();
    }
}
