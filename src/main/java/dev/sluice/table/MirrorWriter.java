package dev.sluice.table;

import dev.sluice.runtime.MemoryPool;
import dev.sluice.store.Store;
import dev.sluice.store.state.Row;
import dev.sluice.upstream.InboundPage;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * Stores the pages of one mirror, if the store has room for them. One page is saved while the next is decoded and
 * applied. Confined to the download's thread.
 */
final class MirrorWriter {
    /** Rows that take more than one part in this many of the pool are saved before the next page is read. */
    private static final int PARTS_OF_POOL = 4;

    private final TableState state;
    private final RowQuota quota;
    private final MemoryPool pool;

    private CompletableFuture<?> lastSave = CompletableFuture.completedFuture(true);
    private long lastSaveBytes;
    /** The size of the rows for which the store had no room, or 0. */
    private long refusedBytes;

    MirrorWriter(Store store, TableState state) {
        this.state = state;
        this.quota = new RowQuota(store);
        this.pool = store.memory().tables();
    }

    /**
     * Applies a page and starts saving it. The rows and the checkpoint change together, in memory and then on disk.
     *
     * @return the number of rows, or 0 if the page was refused
     */
    int write(InboundPage page) {
        if (page.messages().isEmpty() && page.undecryptable() == 0) {
            awaitSave();
            return 0;
        }
        List<Row> rows = state.resolver()
                .rowsOf(page.messages(), quota.store().clock().now().elapsed());
        long heapBytes = 0;
        long addedBytes = 0;
        for (Row row : rows) {
            heapBytes += row.heapBytes();
            addedBytes += state.resolver().takesRoom(row) ? row.heapBytes() : 0;
        }
        if (addedBytes > 0 && !askForRoom(addedBytes)) {
            return 0;
        }
        state.applyUpstream(rows, page.checkpoint(), page.undecryptable());
        awaitSave();
        save(heapBytes);
        return rows.size();
    }

    /** The page's own memory is released before its rows are saved, so the rows are accounted for anew. */
    private void save(long heapBytes) {
        CompletableFuture<?> saved = state.save();
        MemoryPool.Reservation memory = pool.charge(heapBytes);
        lastSave = saved.whenComplete((result, error) -> memory.close());
        lastSaveBytes = heapBytes;
        if (pool.isOverdrawn() || heapBytes > pool.capacity() / PARTS_OF_POOL) {
            awaitSave();
        }
    }

    /** Throws if the last save has failed. The next save then includes its rows. */
    void awaitSave() {
        CompletableFuture<?> pending = lastSave;
        lastSave = CompletableFuture.completedFuture(true);
        pending.join();
    }

    /** If the answer is no, the mirror disconnects, and downloads the refused rows again once there is room. */
    boolean askForRoom(long bytes) {
        refusedBytes = quota.admitsCopy(state, bytes + (lastSave.isDone() ? 0 : lastSaveBytes)) ? 0 : bytes;
        return refusedBytes == 0;
    }

    boolean isWithoutRoom() {
        return refusedBytes > 0;
    }

    /** Returns whether the mirror may go on. After a refusal it needs twice the room, so that it gets somewhere. */
    boolean regainRoom() {
        if (isWithoutRoom() && quota.admitsCopy(state, 2 * refusedBytes)) {
            forgetRefusal();
        }
        return !isWithoutRoom();
    }

    void forgetRefusal() {
        refusedBytes = 0;
    }

    String fullReason() {
        return quota.fullReason();
    }
}
