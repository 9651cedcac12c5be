package dev.sluice.store.rocks;

import java.nio.file.Path;
import org.rocksdb.Checkpoint;

/** Creates consistent copies of an open database. */
public final class Checkpoints {
    private Checkpoints() {}

    /**
     * Flushes the memtables, and creates a database in the folder, which must not exist. The files that never change
     * are hard links, if the file system has those. The copy has every write that was synced before the call.
     */
    public static void create(Database database, Path folder) {
        database.withDatabase("take a checkpoint", rocks -> {
            try (Checkpoint checkpoint = Checkpoint.create(rocks)) {
                checkpoint.createCheckpoint(folder.toString());
            }
        });
    }
}
