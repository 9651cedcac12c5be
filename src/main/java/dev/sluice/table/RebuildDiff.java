package dev.sluice.table;

import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.RawMessageBuilder;
import dev.sluice.message.internal.TableEvent.Kind;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Produces the puts and deletes that turn a table's old rows into its rebuilt ones. */
record RebuildDiff(RowIterator before, RowIterator after) {
    @Nullable
    WatchEvent next() {
        while (true) {
            StoredMessage old = before.peek();
            StoredMessage fresh = after.peek();
            if (old != null && (fresh == null || RowKey.of(old).compareTo(RowKey.of(fresh)) < 0)) {
                before.next();
                return new WatchEvent.RowEvent(
                        Kind.DELETE,
                        new RawMessageBuilder(old)
                                .nullValue()
                                .buildStored(old.getRunId(), old.getPosition(), old.getPublishTime()));
            }
            if (fresh == null) {
                return null;
            }
            after.next();
            boolean sameKey = old != null && RowKey.of(old).equals(RowKey.of(fresh));
            if (sameKey) {
                before.next();
            }
            if (old == null || !sameKey || !isSame(old, fresh)) {
                return new WatchEvent.RowEvent(Kind.PUT, fresh);
            }
        }
    }

    private static boolean isSame(StoredMessage a, StoredMessage b) {
        return a.getPosition() == b.getPosition()
                && a.getPublishTime() == b.getPublishTime()
                && Arrays.equals(a.getData(), b.getData());
    }

    void close() {
        before.close();
        after.close();
    }
}
