package dev.sluice.table.decode;

import dev.sluice.config.TableSettings;
import dev.sluice.message.StoredMessage;
import dev.sluice.store.state.Row;
import java.util.Comparator;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Decides which of two messages with the same plain key a table keeps, when one of them has waited for its schema. */
record MessageOrder(TableSettings table) {
    /** Returns whether a message that arrives now replaces an earlier one. */
    boolean replaces(Row arriving, Row earlier) {
        return compareEventTimes(arriving, earlier) >= 0 && !arriving.isImportOlderThan(earlier);
    }

    /**
     * Returns whether a message whose key was not known when it arrived replaces another, which may be the later one.
     */
    boolean outranks(Row waited, @Nullable Row other) {
        if (other == null || other.isLeftOver() || other.isExpired()) {
            return true;
        }
        return compareArrivals(waited.message(), other.message()) >= 0
                ? replaces(waited, other)
                : !replaces(other, waited);
    }

    private int compareEventTimes(Row a, Row b) {
        return table.byEventTime()
                ? Long.compare(a.message().getEventTime(), b.message().getEventTime())
                : 0;
    }

    /** In a mirror, the run id is Pulsar's ledger. A key with another schema id may be in another partition. */
    private int compareArrivals(StoredMessage a, StoredMessage b) {
        if (table.cluster().isEmpty()) {
            return Long.compare(a.getPosition(), b.getPosition());
        }
        return Objects.equals(a.getPlacement(), b.getPlacement())
                ? Comparator.comparingLong(StoredMessage::getRunId)
                        .thenComparingLong(StoredMessage::getPosition)
                        .compare(a, b)
                : Long.compare(a.getPublishTime(), b.getPublishTime());
    }
}
