package dev.sluice.store;

import dev.sluice.config.LiveSettings;
import dev.sluice.runtime.Listeners;
import dev.sluice.runtime.MemoryBudget;
import dev.sluice.runtime.TimeSource;
import dev.sluice.store.backup.Backups;
import dev.sluice.store.disk.DiskQuota;
import dev.sluice.store.disk.StoreDirectory;
import dev.sluice.store.log.Commit;
import dev.sluice.store.log.StoreClock;
import dev.sluice.store.log.TopicLog;
import dev.sluice.store.repair.DamageReports;
import dev.sluice.store.repair.DatabaseReopener;
import dev.sluice.store.repair.Recovery;
import dev.sluice.store.retention.LogCleaner;
import dev.sluice.store.rocks.Database;
import dev.sluice.store.rocks.NativeLibraries;
import dev.sluice.store.state.RowCache;
import dev.sluice.store.state.RowStore;
import java.util.List;

/** Creates and connects the parts of a {@link Store}, and closes them in the right order. */
final class StoreParts {
    private final StoreDirectory directory;
    final DiskQuota quota;
    final MemoryBudget memory;
    final DamageReports damageReports;
    final Database database;
    final RowCache rowCache;
    final Recovery recovery;
    final StoreClock clock;
    final TopicLog log;
    final CommitQueue queue;
    final LogCleaner cleaner;
    final AdmissionControl admission;
    final CommitWriter writer;
    final Backups backups;
    final Listeners<Boolean> reopenListeners = new Listeners<>();

    private StoreParts(StoreDirectory directory, LiveSettings settings, TimeSource time) {
        this.directory = directory;
        quota = new DiskQuota(directory, settings.get().maxStoreBytes());
        memory = new MemoryBudget(settings.get().memory().maxBytes());
        damageReports = new DamageReports(directory);
        database = new Database(directory.database(), quota.quotaBytes(), memory);
        rowCache = new RowCache(new RowStore(database), memory.large());
        recovery = new Recovery(directory, database, quota);
        recovery.reopen(List.of(), repaired -> {});
        clock = new StoreClock(time, database);
        log = new TopicLog(database, clock);
        queue = new CommitQueue(database);
        cleaner = new LogCleaner(database, log, clock, queue, settings, quota, damageReports);
        admission = new AdmissionControl(settings, database, log, quota, cleaner);
        DatabaseReopener reopener = new DatabaseReopener(database, log, recovery, reopenListeners::fire);
        writer = new CommitWriter(queue, database, log, clock, quota, cleaner, reopener);
        backups = new Backups(directory, database, quota);
        if (!quota.isDiskFull()) {
            quota.reserveFile().restore();
        }
        settings.onChange(next -> resize(next.maxStoreBytes()));
    }

    private void resize(long maxBytes) {
        if (maxBytes != quota.maxBytes()) {
            quota.resize(maxBytes);
        }
        cleaner.wake();
        database.lifecycle().resize(quota.quotaBytes());
    }

    static StoreParts open(LiveSettings settings, TimeSource time) {
        StoreDirectory directory = StoreDirectory.open(settings.get().storePath());
        try {
            directory.prepare();
            NativeLibraries.loadForAgent(directory);
            StoreParts parts = new StoreParts(directory, settings, time);
            parts.writer.start();
            if (parts.log.isArchivingDue()) {
                // A full disk must not keep the agent from starting.
                parts.queue
                        .update(Commit::archiveDeletedTopics)
                        .exceptionally(diskFull -> null)
                        .join();
            }
            return parts;
        } catch (RuntimeException e) {
            directory.close();
            throw e;
        }
    }

    void close() {
        cleaner.close();
        writer.close();
        database.close();
        directory.close();
    }
}
