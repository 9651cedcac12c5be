package dev.sluice.store.repair;

import dev.sluice.store.disk.DiskFiles;
import dev.sluice.store.disk.StoreDirectory;
import dev.sluice.store.log.TopicReconciler;
import dev.sluice.store.log.TopicState;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.Database;
import dev.sluice.store.rocks.Keys;
import dev.sluice.store.rocks.RocksOptions;
import dev.sluice.store.rocks.WriteBatch;
import dev.sluice.store.state.ImportLedger;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Builds a new database from everything that passes its checksum in the files of a damaged one. No manifest is needed.
 *
 * <p>A batch never changes, so the new log is simply every batch in any file. Trimmed batches that reappear are trimmed
 * again. Each file of the log can therefore be deleted as soon as it is copied, and a repair needs little free space.
 * The other column families are merged by sequence number, and then the write-ahead logs are replayed. Every step can
 * be repeated, so an interrupted repair is finished at the next start.
 */
final class DatabaseRebuilder {
    private static final long COMMIT_BYTES = 1 << 20;

    private final StoreDirectory directory;
    private final Database target;
    private final String cause;
    private final DamageReports damageReports;
    private final List<Mutation> pending = new ArrayList<>();
    private final Set<ColumnFamily> incomplete = EnumSet.noneOf(ColumnFamily.class);
    private long pendingBytes;

    private DatabaseRebuilder(StoreDirectory directory, Database target, String cause) {
        this.directory = directory;
        this.target = target;
        this.cause = cause;
        this.damageReports = new DamageReports(directory);
    }

    /** @param known the running agent's topics, which are more reliable than the records in the damaged database */
    static void run(StoreDirectory directory, long quotaBytes, String cause, Collection<TopicState> known)
            throws IOException {
        if (!Files.exists(directory.salvage())) {
            DiskFiles.move(directory.database(), directory.salvage());
        }
        DiskFiles.createPrivate(directory.database());
        DiskFiles.sync(directory.path());
        try (Database target = new Database(directory.database(), quotaBytes)) {
            target.lifecycle().open(RocksOptions.Mode.TOLERATE_DAMAGED_WAL);
            new DatabaseRebuilder(directory, target, cause).copyAll(known);
        }
        directory.discard(directory.salvage());
    }

    private void copyAll(Collection<TopicState> known) throws IOException {
        for (Path blobs : DiskFiles.list(directory.salvage(), ".blob")) {
            copyBatches(new BlobFileReader(blobs));
        }
        List<SstReader> others = new ArrayList<>();
        for (Path path : DiskFiles.list(directory.salvage(), ".sst")) {
            SstReader file = new SstReader(path);
            if (file.family == ColumnFamily.LOG) {
                file.forEach(this::put);
                deleteCopied(path, file.isDamaged());
            } else {
                others.add(file);
            }
        }
        MutationMerger merger = new MutationMerger(
                others,
                others.stream().flatMap(file -> file.deletedRanges.stream()).toList());
        for (Mutation live = merger.nextLive(); live != null; live = merger.nextLive()) {
            put(live.kind() == Mutation.Kind.BLOB ? withLargeValue(live) : live);
        }
        for (SstReader file : others) {
            preserveIf(file.isDamaged(), file.path);
            if (file.isIncomplete()) {
                incomplete.addAll(file.family == null ? EnumSet.allOf(ColumnFamily.class) : EnumSet.of(file.family));
            }
        }
        // A topic whose record is lost cannot tell whether it has lost messages too.
        boolean recordsAreIntact = !incomplete.contains(ColumnFamily.DEFAULT);
        replayWriteAheadLogs(merger);
        for (Path file : DiskFiles.list(directory.salvage(), "")) {
            preserveIf(false, file);
        }
        ImportLedger imports = new ImportLedger(target);
        List<String> losses = TopicReconciler.reconcile(
                target, known, recordsAreIntact, byTopic -> imports.forgetLost(byTopic, recordsAreIntact));
        damageReports.report(cause, consequences(losses));
    }

    /** A file without batches stays, because it may have a large value that an .sst file refers to. */
    private void copyBatches(BlobFileReader file) throws IOException {
        boolean[] hasBatches = {false};
        file.batches().forEach(batch -> {
            put(new Mutation(ColumnFamily.LOG, Mutation.Kind.PUT, batch.key(), batch.value(), 0));
            hasBatches[0] = true;
        });
        if (hasBatches[0]) {
            deleteCopied(file.path, file.isDamaged());
        } else {
            preserveIf(file.isDamaged(), file.path);
        }
    }

    /** Returns the reference itself, which is not copied, if its value is lost. */
    private Mutation withLargeValue(Mutation reference) {
        byte[] value = BlobFileReader.largeValue(directory.salvage(), reference);
        if (value == null) {
            incomplete.add(reference.family());
            return reference;
        }
        return new Mutation(reference.family(), Mutation.Kind.PUT, reference.key(), value, reference.sequence());
    }

    /**
     * Applies the writes that are newer than the .sst files. A family that has lost part of those files gets the older
     * writes too, since they may be what it has lost.
     */
    private void replayWriteAheadLogs(MutationMerger flushed) throws IOException {
        Set<ColumnFamily> partlyLost = EnumSet.copyOf(incomplete);
        Consumer<Mutation> replayIfNeeded = mutation -> {
            if (partlyLost.contains(mutation.family())
                    || mutation.sequence() > flushed.lastSequence(mutation.family())) {
                replay(mutation);
            }
        };
        for (Path log : DiskFiles.list(directory.salvage(), ".log")) {
            if (WalReader.forEachMutation(log, replayIfNeeded) != WalReader.State.INTACT) {
                damageReports.preserve(log);
                incomplete.addAll(EnumSet.allOf(ColumnFamily.class));
            }
        }
        sync();
    }

    private void replay(Mutation mutation) {
        if (mutation.kind() == Mutation.Kind.DELETE_RANGE) {
            sync();
            target.deleteRange(mutation.family(), mutation.key(), mutation.value());
        } else {
            add(mutation);
        }
    }

    private List<String> consequences(List<String> losses) {
        List<String> all = new ArrayList<>(losses);
        if (incomplete.contains(ColumnFamily.DEFAULT)) {
            all.add("Records of progress were unreadable too, so these counts may be off: the last messages accepted"
                    + " may be missing uncounted, and delivered messages or retried requests may come again.");
        }
        if (incomplete.contains(ColumnFamily.SCHEDULE)) {
            all.add("A delayed message that was released or cancelled may be waiting again.");
        }
        if (incomplete.contains(ColumnFamily.ROWS) || incomplete.contains(ColumnFamily.DEFAULT)) {
            all.add("Rows of tables may be missing or out of date.");
            put(new Mutation(ColumnFamily.DEFAULT, Mutation.Kind.PUT, Keys.ROWS_LOST, new byte[0], 0));
            sync();
        }
        return all.isEmpty() ? List.of("No undelivered message was lost.") : all;
    }

    private void deleteCopied(Path file, boolean damaged) throws IOException {
        sync();
        preserveIf(damaged, file);
        Files.delete(file);
    }

    /** A file that RocksDB's error names is preserved even if all of its content could be read. */
    private void preserveIf(boolean damaged, Path file) throws IOException {
        if (damaged || cause.contains(file.getFileName().toString())) {
            damageReports.preserve(file);
        }
    }

    private void put(Mutation mutation) {
        if (mutation.kind() == Mutation.Kind.PUT) {
            add(mutation);
        }
    }

    private void add(Mutation mutation) {
        pending.add(mutation);
        pendingBytes += mutation.key().length + mutation.value().length;
        if (pendingBytes >= COMMIT_BYTES) {
            sync();
        }
    }

    private void sync() {
        try (WriteBatch writes = new WriteBatch(target)) {
            for (Mutation mutation : pending) {
                if (mutation.kind() == Mutation.Kind.PUT) {
                    writes.put(mutation.family(), mutation.key(), mutation.value());
                } else {
                    writes.delete(mutation.family(), mutation.key());
                }
            }
            writes.sync();
        }
        pending.clear();
        pendingBytes = 0;
    }
}
