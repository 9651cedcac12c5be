package dev.sluice.store;

import dev.sluice.message.ByteReader;
import dev.sluice.message.ByteWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** What the Kafka listener remembers of its producers, as one commit sees it. Each note expires. */
public final class ProducerNotes {
    private static final byte[] PREFIX = Keys.of(Keys.KAFKA, "note");
    private static final int NOTES_PER_SWEEP = 2_000;

    private final Commit commit;

    public ProducerNotes(Commit commit) {
        this.commit = commit;
    }

    public @Nullable ByteReader get(ByteWriter name) {
        byte[] value = commit.writes.get(Family.DEFAULT, key(name));
        return value == null ? null : unlessExpired(value);
    }

    /** The note's life is counted in the store's elapsed time, so a device that is off forgets nothing. */
    public void put(ByteWriter name, ByteWriter note, long lifeMillis) {
        ByteWriter value = new ByteWriter().varint(commit.now().elapsed() + lifeMillis);
        commit.writes.put(
                Family.DEFAULT,
                key(name),
                value.raw(note.array(), 0, note.size()).toArray());
    }

    /** Deletes all notes that have expired, in commits so short that senders get their turn. */
    public static CompletableFuture<?> sweep(Store store) {
        return sweep(store, PREFIX);
    }

    private static CompletableFuture<Boolean> sweep(Store store, byte[] from) {
        return store.commit(commit -> new ProducerNotes(commit).sweepSome(from))
                .thenCompose(rest ->
                        rest.map(next -> sweep(store, next)).orElseGet(() -> CompletableFuture.completedFuture(true)));
    }

    /** Gives the key from which to go on, if there may be more. */
    private Optional<byte[]> sweepSome(byte[] from) {
        List<Map.Entry<byte[], byte[]>> notes = new ArrayList<>();
        commit.writes.scan(
                Family.DEFAULT,
                from,
                Keys.endOf(PREFIX),
                (key, value) -> notes.add(Map.entry(key, value)) && notes.size() < NOTES_PER_SWEEP);
        for (Map.Entry<byte[], byte[]> note : notes) {
            if (unlessExpired(note.getValue()) == null) {
                commit.delete(Family.DEFAULT, note.getKey(), note.getValue().length);
            }
        }
        return notes.size() < NOTES_PER_SWEEP
                ? Optional.empty()
                : Optional.of(Keys.successor(notes.get(notes.size() - 1).getKey()));
    }

    private @Nullable ByteReader unlessExpired(byte[] value) {
        ByteReader in = new ByteReader(value);
        return in.varint() > commit.now().elapsed() ? in : null;
    }

    private static byte[] key(ByteWriter name) {
        return new ByteWriter().raw(PREFIX).raw(name.array(), 0, name.size()).toArray();
    }
}
