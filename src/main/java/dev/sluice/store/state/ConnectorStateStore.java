package dev.sluice.store.state;

import dev.sluice.store.log.Commit;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.Database;
import dev.sluice.store.rocks.Keys;
import org.jspecify.annotations.Nullable;

/** Small named values for each cluster: whether the cluster is paused, and what its connector needs after a restart. */
public final class ConnectorStateStore {
    private final Database database;

    public ConnectorStateStore(Database database) {
        this.database = database;
    }

    public byte @Nullable [] get(String cluster, String name) {
        return database.get(ColumnFamily.DEFAULT, key(cluster, name));
    }

    /** A null value deletes the entry. */
    public void put(Commit commit, String cluster, String name, byte @Nullable [] value) {
        if (value == null) {
            commit.writes().delete(ColumnFamily.DEFAULT, key(cluster, name));
        } else {
            commit.writes().put(ColumnFamily.DEFAULT, key(cluster, name), value);
        }
    }

    private static byte[] key(String cluster, String name) {
        return Keys.of(Keys.CONNECTOR_STATE, cluster, name);
    }
}
