package dev.sluice.table;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The status of one table.
 *
 * @param cluster the cluster of a mirror, or null for a local table
 * @param details null if the table is no longer in use, and only its rows are kept
 */
public record TableStatus(
        String topic, @Nullable String cluster, @Nullable Details details) {
    /**
     * The status of a table that is in use.
     *
     * @param freshness its error also reports damage and withheld messages
     * @param missedMessages how many messages were trimmed before the table read them
     * @param undecodable how many keys and values were stored as they were, since they did not match their schemas
     * @param settings the settings as they were given
     * @param indexes the state of each index, by its field: ready, building or unusable
     */
    public record Details(
            Freshness freshness,
            long missedMessages,
            long mappingFailures,
            long undecryptable,
            long waitingForSchema,
            long undecodable,
            boolean declared,
            Map<String, String> settings,
            Map<String, String> indexes) {}
}
