package dev.sluice.table;

import dev.sluice.message.StoredMessage;
import dev.sluice.store.Batch;
import dev.sluice.store.Commit;
import dev.sluice.store.Rows;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** One table. A row is the latest message with its key. */
public final class Table {
    private final Rows rows;
    private final int generation;

    Table(Rows rows, int generation) {
        this.rows = rows;
        this.generation = generation;
    }

    public @Nullable StoredMessage get(byte[] key) {
        return rows.get(generation, key);
    }

    /** Shows in key order the rows that start with the prefix and come after a key, until the visitor returns false. */
    public void scan(byte[] prefix, byte @Nullable [] after, Predicate<StoredMessage> visitor) {
        rows.scan(generation, prefix, after, visitor);
    }

    /** The last message of each key in a batch. Keyless ones are ignored. */
    static Map<ByteBuffer, StoredMessage> latest(Batch batch) {
        Map<ByteBuffer, StoredMessage> latest = new HashMap<>();
        for (StoredMessage message : batch.messages()) {
            byte[] key = message.getKeyBytes();
            if (key != null) {
                latest.put(ByteBuffer.wrap(key), message);
            }
        }
        return latest;
    }

    /** An empty or null value deletes. */
    void apply(Commit commit, Map<ByteBuffer, StoredMessage> latest) {
        latest.forEach((key, message) -> {
            if (message.size() == 0) {
                rows.delete(commit, generation, key.array());
            } else {
                rows.put(commit, generation, key.array(), message);
            }
        });
    }
}
