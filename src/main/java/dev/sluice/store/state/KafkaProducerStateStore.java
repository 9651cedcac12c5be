package dev.sluice.store.state;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.store.log.Commit;
import dev.sluice.store.log.Committer;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.Keys;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The Kafka listener's state of its producers and transactional ids, as one commit sees it. Each entry expires. */
public final class KafkaProducerStateStore {
    private static final byte[] PREFIX = Keys.KAFKA_PRODUCERS;
    private static final int BYTES_PER_COMMIT = 1 << 20;
    private static final int ENTRY_WEIGHT = 512;

    private final Commit commit;

    public KafkaProducerStateStore(Commit commit) {
        this.commit = commit;
    }

    public @Nullable ByteReader get(ByteWriter name) {
        byte[] value = commit.writes().get(ColumnFamily.DEFAULT, key(name));
        return value == null ? null : unlessExpired(value);
    }

    /** The ttl is measured in the store's elapsed time, so nothing expires while the device is switched off. */
    public void put(ByteWriter name, ByteWriter entry, long ttlMillis) {
        ByteWriter value = new ByteWriter().varint(commit.now().elapsed() + ttlMillis);
        commit.writes()
                .put(
                        ColumnFamily.DEFAULT,
                        key(name),
                        value.raw(entry.array(), 0, entry.size()).toArray());
    }

    /** Deletes all expired entries, in short commits so that senders are not held up. */
    public static CompletableFuture<?> deleteExpired(Committer committer) {
        return deleteExpired(committer, PREFIX);
    }

    private static CompletableFuture<Boolean> deleteExpired(Committer committer, byte[] from) {
        return committer
                .commit(commit -> new KafkaProducerStateStore(commit).deleteSomeExpired(from))
                .thenCompose(rest -> rest.map(next -> deleteExpired(committer, next))
                        .orElseGet(() -> CompletableFuture.completedFuture(true)));
    }

    /** Returns the key at which to continue, if there may be more entries. */
    private Optional<byte[]> deleteSomeExpired(byte[] from) {
        List<Map.Entry<byte[], byte[]>> entries = new ArrayList<>();
        long[] bytes = {0};
        commit.writes().scan(ColumnFamily.DEFAULT, from, Keys.endOf(PREFIX), (key, value) -> {
            entries.add(Map.entry(key, value));
            bytes[0] += key.length + ENTRY_WEIGHT;
            return bytes[0] < BYTES_PER_COMMIT;
        });
        for (Map.Entry<byte[], byte[]> entry : entries) {
            if (unlessExpired(entry.getValue()) == null) {
                commit.writes().deleteAndReclaim(ColumnFamily.DEFAULT, entry.getKey(), entry.getValue().length);
            }
        }
        return bytes[0] < BYTES_PER_COMMIT
                ? Optional.empty()
                : Optional.of(Keys.successor(entries.get(entries.size() - 1).getKey()));
    }

    private @Nullable ByteReader unlessExpired(byte[] value) {
        ByteReader in = new ByteReader(value);
        return in.varint() > commit.now().elapsed() ? in : null;
    }

    private static byte[] key(ByteWriter name) {
        return new ByteWriter().raw(PREFIX).raw(name.array(), 0, name.size()).toArray();
    }
}
