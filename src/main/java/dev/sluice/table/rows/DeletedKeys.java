package dev.sluice.table.rows;

import dev.sluice.config.TableSettings;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.store.Store;
import dev.sluice.store.state.DeletedKeyStore;
import dev.sluice.store.state.KeyRange;
import dev.sluice.store.state.LatestEventTime;
import dev.sluice.store.state.Row;
import dev.sluice.store.state.RowBatch;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * A table's most recent deletes. They keep an old imported message from bringing its key back, and tell a client that
 * was away which keys are gone. A delete is recorded by the save that removes its row, so puts cost nothing. The oldest
 * deletes are forgotten a segment at a time. Thread-safe.
 */
public final class DeletedKeys {
    private static final int MAX_SEGMENTS = 4;
    private static final long MIN_SEGMENT_BYTES = 4 << 10;
    private static final long MAX_SEGMENT_BYTES = 4 << 20;

    /** One segment of each table that has deletes fits into one part in this many of the quota. */
    private static final int QUOTA_PARTS = 128;

    /**
     * A part of the deleted keys.
     *
     * @param keys in ascending order
     * @param next the key at which the next page begins, or null if this is the last
     */
    @SuppressWarnings("ArrayRecordComponent") // Never compared with equals, and never changed.
    public record Page(List<byte[]> keys, byte @Nullable [] next) {}

    /**
     * What is known of some deletes without reading them.
     *
     * @param lastSave the number of the last save that wrote one of them
     * @param end the position after the last of their messages
     */
    private record Summary(long lastSave, long end, LatestEventTime latest) {
        static final Summary NONE = new Summary(0, 0, LatestEventTime.NONE);

        static Summary of(long save, StoredMessage delete) {
            return new Summary(save, delete.getPosition() + 1, LatestEventTime.of(delete));
        }

        Summary plus(Summary later) {
            return new Summary(later.lastSave, Math.max(end, later.end), latest.plus(later.latest));
        }

        void write(ByteWriter out) {
            latest.write(out.varint(lastSave).varint(end));
        }

        static Summary read(ByteReader in) {
            return new Summary(in.varint(), in.varint(), LatestEventTime.read(in));
        }
    }

    /**
     * The stored record.
     *
     * @param kept one summary for each segment from the first one on
     * @param lastBytes the size of the last segment
     */
    private record Segments(long epoch, Summary forgotten, int first, List<Summary> kept, long lastBytes) {
        long lastSave() {
            return kept.isEmpty() ? 0 : kept.get(kept.size() - 1).lastSave;
        }

        byte[] encode(long repairStamp) {
            ByteWriter out = new ByteWriter().fixed(repairStamp, Long.BYTES).fixed(epoch, Long.BYTES);
            forgotten.write(out);
            out.varint(first).list(kept, segment -> segment.write(out));
            return out.varint(lastBytes).toArray();
        }
    }

    private final Store store;
    private final RowSaver saver;
    private final DeletedKeyStore stored;
    private volatile long epoch = new SecureRandom().nextLong();
    private volatile Segments saved = new Segments(0, Summary.NONE, 1, List.of(), 0);

    // Confined to the saving thread.
    private Segments prepared;
    private int deletedBefore = 1;

    DeletedKeys(Store store, RowSaver saver, TableSettings table) {
        this.store = store;
        this.saver = saver;
        this.stored = store.rows().deletedKeys(table.name(), table.identity());
        byte[] record = stored.record();
        if (record != null) {
            ByteReader in = new ByteReader(record);
            boolean isIntact = in.fixed(Long.BYTES) == store.repairStamp();
            saved = new Segments(
                    in.fixed(Long.BYTES), Summary.read(in), in.count(), in.list(() -> Summary.read(in)), in.varint());
            epoch = isIntact ? saved.epoch : epoch;
        }
        prepared = saved;
    }

    public DeleteMark mark() {
        return new DeleteMark(epoch, saved.lastSave());
    }

    /** Returns whether a {@link #mark} will be valid after a restart. If not, the next save makes it so. */
    public boolean isSaved() {
        return saved.epoch == epoch;
    }

    /** Makes all marks so far invalid, because keys have gone that were not recorded. */
    public void beginEpoch() {
        epoch = new SecureRandom().nextLong();
    }

    /** Returns the last saved delete of the key, if it is still known. */
    public @Nullable Row tombstone(byte[] key) {
        Segments segments = saved;
        Row found = null;
        for (int i = segments.kept.size() - 1; found == null && i >= 0; i--) {
            found = stored.tombstone(segments.first + i, key);
        }
        return found;
    }

    /** Returns whether a delete that outranks this imported message may have been forgotten. */
    public boolean mayHaveForgottenLaterDelete(Row imported) {
        Summary forgotten = saved.forgotten;
        return forgotten.lastSave > 0 && imported.mayBeImportOlderThan(forgotten.end, forgotten.latest);
    }

    /** Returns the first keys in the range that were deleted after the mark, or null if they are not all known. */
    @Nullable
    Page since(DeleteMark mark, Generation served, KeyRange range, int maxKeys) {
        PageBuilder page = new PageBuilder(maxKeys);
        // The unsaved deletes come first, since a save moves them to the disk.
        served.forEachUnsaved(row -> {
            if (row.isTombstone() && range.contains(row.key())) {
                page.add(row.key(), true);
            }
        });
        Segments segments = saved;
        for (int i = 0; i < segments.kept.size(); i++) {
            if (segments.kept.get(i).lastSave > mark.number()) {
                stored.scan(segments.first + i, range, (key, save) -> page.add(key, save > mark.number()));
            }
        }
        boolean isKnown = mark.epoch() == epoch
                && saved.forgotten.lastSave <= mark.number()
                && mark.number() <= segments.lastSave();
        return isKnown ? page.build() : null;
    }

    /** Keeps the lowest keys, also those that are not wanted, so that a page takes a bounded time. */
    private static final class PageBuilder {
        private final NavigableMap<byte[], Boolean> wanted = new TreeMap<>(Arrays::compareUnsigned);
        private final int maxKeys;

        PageBuilder(int maxKeys) {
            this.maxKeys = maxKeys;
        }

        /** Returns false if no higher key can be part of the page. */
        boolean add(byte[] key, boolean isWanted) {
            wanted.merge(key, isWanted, Boolean::logicalOr);
            if (wanted.size() - 1 > maxKeys) {
                wanted.pollLastEntry();
            }
            return wanted.size() <= maxKeys || Arrays.compareUnsigned(key, wanted.lastKey()) < 0;
        }

        Page build() {
            byte[] next = wanted.size() > maxKeys ? wanted.pollLastEntry().getKey() : null;
            wanted.values().removeIf(isWanted -> !isWanted);
            return new Page(List.copyOf(wanted.keySet()), next);
        }
    }

    /** Adds a save's deletes to its last batch, and returns what must run after the sync. Runs on the saving thread. */
    Runnable record(List<Row> tombstones, RowBatch batch) {
        if (deletedBefore < saved.first) {
            int first = saved.first;
            stored.deleteBefore(first);
            deletedBefore = first;
        }
        Segments next = append(tombstones, batch);
        if (!next.equals(saved)) {
            stored.putRecord(batch, next.encode(store.repairStamp()));
        }
        prepared = next;
        return () -> saved = next;
    }

    private Segments append(List<Row> tombstones, RowBatch batch) {
        long save = prepared.lastSave() + 1;
        long maxBytes = tombstones.isEmpty() ? 0 : segmentBytes();
        List<Summary> kept = new ArrayList<>(prepared.kept);
        long lastBytes = prepared.lastBytes;
        for (Row tombstone : tombstones) {
            if (kept.isEmpty() || lastBytes >= maxBytes) {
                kept.add(Summary.NONE);
                lastBytes = 0;
            }
            int last = kept.size() - 1;
            kept.set(last, kept.get(last).plus(Summary.of(save, tombstone.message())));
            lastBytes += stored.put(batch, prepared.first + last, save, tombstone);
        }
        int excess = Math.max(0, kept.size() - MAX_SEGMENTS);
        return new Segments(
                epoch,
                kept.subList(0, excess).stream().reduce(prepared.forgotten, Summary::plus),
                prepared.first + excess,
                List.copyOf(kept.subList(excess, kept.size())),
                lastBytes);
    }

    private long segmentBytes() {
        saver.tablesWithDeletes.add(stored.tableId());
        long share = store.quota().quotaBytes() / QUOTA_PARTS / saver.tablesWithDeletes.size();
        return Math.max(MIN_SEGMENT_BYTES, Math.min(MAX_SEGMENT_BYTES, share));
    }
}
