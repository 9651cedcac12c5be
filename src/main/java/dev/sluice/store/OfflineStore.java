package dev.sluice.store;

import dev.sluice.message.StoredMessage;
import dev.sluice.store.disk.DiskFiles;
import dev.sluice.store.disk.FormatFile;
import dev.sluice.store.disk.StoreDirectory;
import dev.sluice.store.disk.StoreException;
import dev.sluice.store.log.Batch;
import dev.sluice.store.log.DeadLetterStore;
import dev.sluice.store.log.Schedule;
import dev.sluice.store.log.TopicReconciler;
import dev.sluice.store.log.TopicState;
import dev.sluice.store.repair.DamageReports;
import dev.sluice.store.repair.Recovery;
import dev.sluice.store.repair.WalReader;
import dev.sluice.store.rocks.Database;
import dev.sluice.store.rocks.NativeLibraries;
import dev.sluice.store.rocks.RocksOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;

/** Opens a store for a command while no agent is running. It locks agents out, and only {@link #reset} changes data. */
public final class OfflineStore implements AutoCloseable {
    private final StoreDirectory directory;
    private final Database database;

    private OfflineStore(StoreDirectory directory) {
        this.directory = directory;
        this.database = new Database(directory.database(), Long.MAX_VALUE);
    }

    /**
     * Opens the store for reading. Nothing in it is changed, so it may be on a read-only mount, or of an older format.
     */
    public static OfflineStore open(Path path) {
        return open(path, StoreDirectory::openReadOnly);
    }

    public static OfflineStore openForReset(Path path) {
        return open(path, StoreDirectory::open);
    }

    private static OfflineStore open(Path path, Function<Path, StoreDirectory> lock) {
        if (!Files.exists(FormatFile.in(path))) {
            throw new StoreException("there is no store in " + path.toAbsolutePath() + ", or it is another user's");
        }
        StoreDirectory directory = lock.apply(path);
        NativeLibraries.loadForCommand(directory);
        return new OfflineStore(directory);
    }

    public int formatVersion() {
        return directory.format().version();
    }

    public long bytes() {
        return DiskFiles.size(directory.path());
    }

    /** Returns the reports of earlier repairs. */
    public List<String> damageReports() {
        return new DamageReports(directory).readReports();
    }

    public List<TopicState> topics() {
        return isEmpty() ? List.of() : TopicState.readAll(database());
    }

    public void forEachMessage(TopicState topic, Consumer<StoredMessage> visitor) {
        Batch.scan(database(), topic, 0, batch -> {
            batch.messages().forEach(visitor);
            return true;
        });
    }

    public void forEachDelayed(BiConsumer<String, StoredMessage> visitor) {
        Schedule.forEach(
                database(), entry -> entry.messages().forEach(message -> visitor.accept(entry.topic(), message)));
    }

    public void forEachDeadLetter(TopicState topic, Consumer<DeadLetterStore.DeadLetter> visitor) {
        topic.lanes()
                .keySet()
                .forEach(cluster -> DeadLetterStore.scan(database(), cluster, topic, 0, Long.MAX_VALUE, deadLetter -> {
                    visitor.accept(deadLetter);
                    return true;
                }));
    }

    /** Reads the whole store, and returns a sentence for each problem. */
    public List<String> verify() throws IOException {
        List<String> findings = new ArrayList<>();
        Recovery.findDamage(directory).ifPresent(findings::add);
        for (Path log : DiskFiles.list(directory.database(), ".log")) {
            if (WalReader.check(log).state().isDamage()) {
                findings.add(log.getFileName() + " fails its checksum");
            }
        }
        try {
            if (findings.isEmpty() && !isEmpty()) {
                database().verifyChecksums();
                findings.addAll(TopicReconciler.check(database));
            }
        } catch (StoreException e) {
            findings.add(String.valueOf(e.getMessage()));
        }
        return findings;
    }

    /** Deletes all data. The next agent starts as on a new device. */
    public void reset() throws IOException {
        database.close();
        for (Path part :
                List.of(directory.salvage(), directory.database(), directory.damaged(), directory.reserveFile())) {
            directory.discard(part);
        }
    }

    private boolean isEmpty() {
        return DiskFiles.list(directory.database(), "").isEmpty() && !Files.exists(directory.salvage());
    }

    private Database database() {
        if (!database.isIn(RocksOptions.Mode.READ_ONLY)) {
            if (Files.exists(directory.salvage())) {
                throw new StoreException("a repair of the store was cut off; start the agent, which finishes it");
            }
            database.open(RocksOptions.Mode.READ_ONLY);
        }
        return database;
    }

    @Override
    public void close() {
        database.close();
        directory.close();
    }
}
