package dev.sluice.store.rocks;

import dev.sluice.store.disk.StoreException;
import java.util.function.Consumer;
import org.rocksdb.Snapshot;

/** A consistent view of the database. Data that is deleted while the snapshot is open stays on disk. */
public final class ReadSnapshot implements AutoCloseable {
    private final Database database;

    public ReadSnapshot(Database database) {
        this.database = database;
        database.withDatabase("read", rocks -> database.lifecycle().snapshots().put(this, rocks.getSnapshot()));
    }

    /** See {@link Database#read}. */
    public void read(
            ColumnFamily family, byte[] from, byte[] to, RangeCursor.Access access, Consumer<RangeCursor> reader) {
        database.read(family, rocks -> {
            Snapshot snapshot = database.lifecycle().snapshots().get(this);
            if (snapshot == null) {
                throw new StoreException("the store was closed during the read");
            }
            RangeCursor.read(rocks, database.handle(family), snapshot, from, to, access, reader);
        });
    }

    /** Must not be called during a read. */
    @Override
    public void close() {
        database.lifecycle().ifOpen(rocks -> {
            Snapshot snapshot = database.lifecycle().snapshots().remove(this);
            if (snapshot != null) {
                rocks.releaseSnapshot(snapshot);
            }
        });
    }
}
