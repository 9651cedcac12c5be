package dev.sluice.store;

import dev.sluice.config.ConfigFile;
import dev.sluice.config.Settings;
import dev.sluice.intake.Intake;
import dev.sluice.intake.Receipt;
import dev.sluice.intake.Submission;
import dev.sluice.message.Message;
import dev.sluice.message.MessageBuilder;
import dev.sluice.message.StoredMessage;
import dev.sluice.table.Tables;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionException;

/** A real store with its intake and tables, on clocks that a test moves, and with a janitor that a test runs. */
public final class Rig implements TimeSource, AutoCloseable {
    static final String TOPIC = "t";
    static final String A_AND_B = "sluice.cluster.a.servers=a:1\nsluice.cluster.b.servers=b:1\n";

    static {
        // The libraries stay mapped, so they must not be in a folder that a test removes.
        try {
            NativeLibraries.load(Path.of("target/test-libraries"));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private final Path folder;
    volatile long wall = 1_800_000_000_000L;
    volatile long monotonic;
    public Store store;
    Intake intake;
    Tables tables;

    public Rig(Path folder, String configuration) {
        this.folder = folder;
        open(configuration);
    }

    static MessageBuilder message(String value) {
        return Message.builder().value(value);
    }

    void open(String configuration) {
        Settings settings =
                Settings.read(new ConfigFile(null, configuration, Map.of("SLUICE_STORE_PATH", folder.toString())));
        monotonic = -monotonic + 12_345;
        store = Store.open(settings, this);
        tables = store.despiteDamage(() -> new Tables(store, settings));
        store.onRowsLost(tables::recover);
        intake = new Intake(store, settings, tables::checkWritable);
        intake.start();
    }

    void reopen(String configuration) {
        close();
        open(configuration);
    }

    /** Moves both clocks, and releases what falls due. */
    void pass(long millis) {
        store.update(commit -> {
                    set(wall + millis, monotonic + millis);
                })
                .join();
        release();
    }

    /** Moves the wall clock alone. */
    void step(long millis) {
        set(wall + millis, monotonic);
    }

    private void set(long newWall, long newMonotonic) {
        wall = newWall;
        monotonic = newMonotonic;
    }

    void release() {
        while (store.schedule().heads().millisLeft(store.clocks().now()) <= 0) {
            store.update(store.schedule()::release).join();
        }
    }

    void tidy() {
        tables.save();
        store.janitor().tick();
    }

    Receipt send(MessageBuilder... messages) {
        return send(TOPIC, List.of(messages).stream().map(MessageBuilder::build).toList());
    }

    Receipt send(String topic, List<Message> messages) {
        Submission submission = intake.begin(topic, 100);
        messages.forEach(submission::add);
        return commit(submission);
    }

    static Receipt commit(Submission submission) {
        try {
            return submission.commit().join();
        } catch (CompletionException e) {
            throw (RuntimeException) e.getCause();
        }
    }

    LaneState lane(String cluster) {
        return store.topic(TOPIC).lanes().get(cluster);
    }

    /** Moves a cursor to the end of the topic. */
    void deliver(String cluster) {
        Lanes.Progress all =
                new Lanes.Progress(TOPIC, store.end(TOPIC), lane(cluster).count(Counter.QUEUED), 0, 0);
        store.update(commit -> store.lanes().advance(commit, cluster, all)).join();
    }

    List<StoredMessage> stored() {
        List<StoredMessage> all = new ArrayList<>();
        try (LogReader reader = store.newReader(TOPIC, null)) {
            while (reader.position() < store.end(TOPIC)) {
                all.addAll(reader.next(Long.MAX_VALUE, Long.MAX_VALUE).messages());
            }
        }
        return all;
    }

    List<String> values() {
        return stored().stream().map(Message::getText).toList();
    }

    @Override
    public long wall() {
        return wall;
    }

    @Override
    public long monotonic() {
        return monotonic;
    }

    @Override
    public void close() {
        intake.close();
        tables.close();
        store.close();
    }
}
