package dev.sluice.store;

import dev.sluice.message.StoredMessage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/** A store that no agent is running on. It keeps agents out, and changes no data until it is reset. */
public final class StoppedStore implements AutoCloseable {
    private final Folder folder;
    private final Database database;

    private StoppedStore(Folder folder) {
        this.folder = folder;
        this.database = new Database(folder.database(), Long.MAX_VALUE);
    }

    public static StoppedStore open(Path path) {
        if (!Files.exists(path.resolve("FORMAT"))) {
            throw new StoreException("there is no store in " + path.toAbsolutePath() + ", or it is another user's");
        }
        Folder folder = Folder.claim(path);
        folder.loadTrustedLibraries();
        return new StoppedStore(folder);
    }

    public long bytes() {
        return Disk.size(folder.path());
    }

    /** The reports of earlier repairs. */
    public List<String> damage() {
        return new Damage(folder).sentences();
    }

    public List<TopicState> topics() {
        return isEmpty() ? List.of() : TopicState.readAll(database());
    }

    public void eachMessage(TopicState topic, Consumer<StoredMessage> visitor) {
        Batch.scan(database(), topic, 0, batch -> {
            batch.messages().forEach(visitor);
            return true;
        });
    }

    public void eachDelayed(BiConsumer<String, StoredMessage> visitor) {
        new Schedule(database()).walk(new Schedule.Heads(), new Clocks.Now(0, 0, 0), entry -> {
            entry.messages().forEach(message -> visitor.accept(entry.topic(), message));
            return true;
        });
    }

    public void eachDeadLetter(TopicState topic, Consumer<DeadLetters.Letter> visitor) {
        topic.lanes()
                .keySet()
                .forEach(cluster -> DeadLetters.scan(database(), cluster, topic, 0, Long.MAX_VALUE, letter -> {
                    visitor.accept(letter);
                    return true;
                }));
    }

    /** Reads everything, and says in sentences what is wrong. */
    public List<String> verify() throws IOException {
        List<String> findings = new ArrayList<>();
        Recovery.findDamage(folder).ifPresent(findings::add);
        for (Path log : Disk.list(folder.database(), ".log")) {
            if (new RecordFile(log, (record, offset) -> {}).state().isDamage()) {
                findings.add(log.getFileName() + " fails its checksum");
            }
        }
        try {
            if (findings.isEmpty() && !isEmpty()) {
                database().verifyChecksums();
                findings.addAll(Recount.check(database));
            }
        } catch (StoreException e) {
            findings.add(String.valueOf(e.getMessage()));
        }
        return findings;
    }

    /** Discards everything. The next agent begins as on a new device. */
    public void reset() throws IOException {
        database.close();
        for (Path part : List.of(folder.salvage(), folder.database(), folder.damaged(), folder.ballast())) {
            folder.discard(part);
        }
    }

    private boolean isEmpty() {
        return Disk.list(folder.database(), "").isEmpty() && !Files.exists(folder.salvage());
    }

    private Database database() {
        if (!database.isIn(Tuning.Mode.READ_ONLY)) {
            if (Files.exists(folder.salvage())) {
                throw new StoreException("a repair of the store was cut off; start the agent, which finishes it");
            }
            database.open(Tuning.Mode.READ_ONLY);
        }
        return database;
    }

    @Override
    public void close() {
        database.close();
        folder.close();
    }
}
