package dev.sluice.table.decode;

import dev.sluice.config.TableSettings;
import dev.sluice.runtime.Registration;
import dev.sluice.schema.MessageSchema;
import dev.sluice.store.Store;
import dev.sluice.store.state.Row;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Function;
import java.util.function.IntPredicate;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** All that one table with the setting {@code decode} has besides its rows. The table's lock guards the changes. */
public final class TableDecoder implements AutoCloseable {
    private static final Logger LOG = Logger.getLogger(TableDecoder.class);
    /**
     * A message that has waited, and what it has become.
     *
     * @param decoded null if the table does not keep its key. It waits again if only its key could be decoded.
     */
    public record Retried(Row waited, @Nullable Row decoded) {}

    private final Store store;
    private final Schemas schemas;
    private final TableSettings settings;
    private final MessageDecoder rows;
    private final MessageOrder order;
    private final SchemaRetrier retrier;
    private volatile WaitingMessages waiting;
    private volatile Registration schemaChanges = () -> {};

    /** @param deletes tells from a value's length, which is -1 for null, whether the message deletes its key */
    public TableDecoder(Store store, Schemas schemas, TableSettings settings, int generation, IntPredicate deletes) {
        this.store = store;
        this.schemas = schemas;
        this.settings = settings;
        this.waiting = new WaitingMessages(store.waitingMessages(), generation);
        this.order = new MessageOrder(settings);
        this.rows = new MessageDecoder(settings, schemas, store.memory(), deletes, this::waiting);
        this.retrier = new SchemaRetrier(settings, schemas, rows, store.memory(), this::waiting);
    }

    /** What the table does for messages that have waited. Both steps block, and run on the schemas' thread. */
    public interface Target {
        /** Applies and saves the messages, and reports the table's freshness. Returns why not, if there is no room. */
        Optional<String> apply(WaitingMessages from, List<Retried> messages);

        void save();
    }

    public void start(Target table) {
        schemaChanges = schemas.onFetched(schema -> onFetched(schema, table));
        for (String id : waiting.schemaUses().unconfirmedIds()) {
            // No read waits for these checks, since a start must not depend on the network.
            var unused = schemas.checker().onUse(id, settings);
        }
        retrier.start(table);
    }

    private void onFetched(Schemas.Fetched schema, Target table) {
        WaitingMessages current = waiting;
        SchemaUses uses = current.schemaUses();
        boolean wasRight = uses.changedId().isEmpty();
        if (uses.onFetched(schema)) {
            if (wasRight && !uses.changedId().isEmpty()) {
                LOG.warnf("Table %s is stale: %s", settings.name(), staleReason());
            }
            try {
                // This reports the table's new freshness.
                var unused = table.apply(current, List.of());
                table.save();
            } catch (CancellationException | CompletionException closedOrUnsaved) {
                // The table's next save records it.
            }
        }
    }

    /** See {@link MessageDecoder#decode}. Needs no lock. */
    public @Nullable Row decode(Row row, @Nullable MessageSchema brokerSchema) {
        return rows.decode(row, brokerSchema);
    }

    public WaitingMessages waiting() {
        return waiting;
    }

    /** Starts again for a rebuild. The old generation's messages are deleted with its rows. */
    public void beginGeneration(int number) {
        waiting = new WaitingMessages(store.waitingMessages(), number);
    }

    /** Sets a message aside until its schema is there. */
    public void addWaiting(Row message) {
        Row earlier = waiting.get(message.key());
        if (earlier == null || order.replaces(message, earlier)) {
            waiting.put(message, earlier != null);
            retrier.onWaiting(message, earlier == null && waiting.count() == 1);
        }
    }

    /** Drops the waiting message that a new row makes obsolete. */
    public void onApplied(Row row) {
        Row earlier = waiting.get(row.key());
        if (earlier != null && order.replaces(row, earlier)) {
            waiting.remove(row.key());
        }
    }

    /**
     * Ends a message's wait, and returns the row to apply, or null if a later message has made it obsolete.
     *
     * @param rowOfKey returns the table's row or tombstone
     */
    public @Nullable Row endWait(Retried message, Function<byte[], @Nullable Row> rowOfKey) {
        Row current = waiting.get(message.waited.key());
        if (current == null || !current.hasSameBytes(message.waited)) {
            return null;
        }
        waiting.remove(current.key());
        Row row = message.decoded == null ? null : message.decoded.importedLike(current);
        boolean isLatest = row != null
                && (Arrays.equals(row.key(), current.key())
                        || (order.outranks(row, rowOfKey.apply(row.key()))
                                && order.outranks(row, waiting.get(row.key()))));
        return isLatest ? row : null;
    }

    /** A waiting message may turn out to have the key of a later delete, which must then still be known. */
    public boolean needsTombstones() {
        return settings.decode().key() && waiting.count() > 0;
    }

    /** Returns why the table lacks some messages or may have decoded them wrongly, or else null. */
    public @Nullable String staleReason() {
        WaitingMessages current = waiting;
        if (current.count() > 0) {
            return retrier.reason();
        }
        String changedId = current.schemaUses().changedId();
        return changedId.isEmpty()
                ? null
                : "the registry has given the id " + Schemas.nameOf(changedId)
                        + " to another schema, so rows may have been decoded with the wrong one; to start anew, "
                        + (settings.cluster().isPresent() ? "rebuild" : "drop") + " the table";
    }

    /**
     * Completes once new schemas have been fetched and their messages applied, and urgent checks have ended, or that has
     * failed or takes too long.
     */
    public CompletableFuture<?> firstAttempt() {
        CompletableFuture<?> checks = rows.urgentChecks();
        return checks.isDone() ? retrier.firstAttempt() : CompletableFuture.allOf(checks, retrier.firstAttempt());
    }

    /** Tries the missing schemas again at once. Completes like {@link #firstAttempt}. */
    public CompletableFuture<?> retryNow() {
        return retrier.retryNow();
    }

    @Override
    public void close() {
        schemaChanges.close();
        retrier.close();
    }
}
