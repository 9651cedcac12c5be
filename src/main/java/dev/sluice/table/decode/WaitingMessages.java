package dev.sluice.table.decode;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.store.log.Commit;
import dev.sluice.store.state.Row;
import dev.sluice.store.state.RowKey;
import dev.sluice.store.state.WaitingMessageStore;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The messages of one generation that wait for their schemas: those in the store, overlaid by unsaved changes. A key
 * has at most one. Thread-safe, and changed only under the table's lock.
 */
public final class WaitingMessages {
    /** Compared by identity, so that a save removes only the changes that it has written. */
    private static final class Change {
        final @Nullable Row message;

        Change(@Nullable Row message) {
            this.message = message;
        }
    }

    final int generation;
    private final WaitingMessageStore store;
    private final Map<RowKey, Change> unsaved = new ConcurrentHashMap<>();
    private final AtomicLong undecodable = new AtomicLong();
    private final SchemaUses schemaUses = new SchemaUses();
    private volatile long count;

    WaitingMessages(WaitingMessageStore store, int generation) {
        this.store = store;
        this.generation = generation;
        byte[] counters = store.counters(generation);
        if (counters != null) {
            ByteReader in = new ByteReader(counters);
            count = in.varint();
            undecodable.set(in.varint());
            schemaUses.readFrom(in);
        }
        correctCount();
    }

    public long count() {
        return count;
    }

    /** Returns how many keys and values have been stored as they were, because they did not match their schemas. */
    public long undecodable() {
        return undecodable.get();
    }

    void countUndecodable() {
        undecodable.incrementAndGet();
    }

    SchemaUses schemaUses() {
        return schemaUses;
    }

    public @Nullable Row get(byte[] key) {
        if (count == 0) {
            return null;
        }
        Change change = unsaved.get(new RowKey(key));
        return change != null ? change.message : store.get(generation, key);
    }

    synchronized void put(Row message, boolean replacesAnother) {
        unsaved.put(new RowKey(message.key()), new Change(message));
        count = count + (replacesAnother ? 0 : 1);
    }

    /** The key must have a message. */
    synchronized void remove(byte[] key) {
        unsaved.put(new RowKey(key), new Change(null));
        count = count - 1;
    }

    boolean hasUnsavedChanges() {
        return !unsaved.isEmpty();
    }

    public boolean hasUnsavedMessages() {
        return unsaved.values().stream().anyMatch(change -> change.message != null);
    }

    /** Returns saved messages only. */
    List<Row> page(byte @Nullable [] after, long maxBytes) {
        return store.page(generation, after, maxBytes);
    }

    /** A repair may have lost messages or the counters. The table must neither overlook messages nor stay stale. */
    synchronized void correctCount() {
        if (unsaved.isEmpty()) {
            count = page(null, 0).isEmpty() ? 0 : Math.max(1, count);
        }
    }

    /** Returns the change that writes all that is unsaved. It needs no lock. */
    public synchronized Consumer<Commit> beginSave() {
        Map<RowKey, Change> changes = new HashMap<>(unsaved);
        byte[] counters = schemaUses
                .writeTo(new ByteWriter().varint(count).varint(undecodable.get()))
                .toArray();
        return commit -> {
            changes.forEach((key, change) -> {
                if (change.message == null) {
                    store.delete(commit, generation, key.bytes);
                } else {
                    store.put(commit, generation, change.message);
                }
            });
            store.putCounters(commit, generation, counters);
            commit.afterSync(() -> changes.forEach(unsaved::remove));
        };
    }
}
