package dev.sluice.table.decode;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Which of the registry's schemas have decoded the rows of one generation, and whether a check has confirmed each since
 * its last use. It is saved with the rows. Thread-safe.
 */
final class SchemaUses {
    private static final int MAX_IDS = 1_000;
    private static final long CONFIRMED = -1;

    /** @param fetches the {@link Schemas#fetchCount} at the last use, or {@link #CONFIRMED} */
    private record Use(long fingerprint, long fetches) {}

    private final Map<String, Use> byId = new ConcurrentHashMap<>();
    private volatile String changedId = "";

    /** Returns the id of a schema that may have decoded rows wrongly, or an empty text. */
    String changedId() {
        return changedId;
    }

    /** Records a use. Returns false if it needs no check of its own, because no fetch has begun since the last use. */
    boolean add(String id, long fingerprint, long fetches) {
        Use last = byId.get(id);
        if (last != null && last.fetches == fetches && last.fingerprint == fingerprint) {
            return false;
        }
        synchronized (this) {
            // Producers cache ids, so the message may have been written with either schema.
            if (last != null && last.fingerprint != fingerprint) {
                markChanged(id);
            }
            if (last != null || byId.size() < MAX_IDS) {
                byId.merge(id, new Use(fingerprint, fetches), (old, use) -> old.fetches > fetches ? old : use);
            }
        }
        return true;
    }

    /** Returns whether there is anything new to save. */
    synchronized boolean onFetched(Schemas.Fetched schema) {
        Use use = byId.get(schema.id());
        if (use == null) {
            return schema.hasChanged() && byId.size() >= MAX_IDS && markChanged(schema.id());
        }
        if (use.fetches == CONFIRMED) {
            return false;
        }
        if (use.fingerprint != schema.fingerprint()) {
            return markChanged(schema.id());
        }
        return use.fetches < schema.number() && byId.replace(schema.id(), use, new Use(use.fingerprint, CONFIRMED));
    }

    private boolean markChanged(String id) {
        boolean isFirst = changedId.isEmpty();
        if (isFirst) {
            changedId = id;
        }
        return isFirst;
    }

    List<String> unconfirmedIds() {
        return byId.entrySet().stream()
                .filter(use -> use.getValue().fetches != CONFIRMED)
                .map(Map.Entry::getKey)
                .toList();
    }

    synchronized ByteWriter writeTo(ByteWriter out) {
        out.text(changedId);
        byId.forEach(
                (id, use) -> out.text(id).fixed(use.fingerprint, Long.BYTES).varint(use.fetches == CONFIRMED ? 1 : 0));
        return out;
    }

    void readFrom(ByteReader in) {
        changedId = in.text();
        while (in.hasMore()) {
            byId.put(in.text(), new Use(in.fixed(Long.BYTES), in.varint() == 1 ? CONFIRMED : 0));
        }
    }
}
