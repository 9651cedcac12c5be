package dev.sluice.store.state;

import dev.sluice.message.Message;
import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.store.disk.RefusedException;
import dev.sluice.store.log.Commit;
import dev.sluice.store.log.Committer;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.Database;
import dev.sluice.store.rocks.KeyValueView;
import dev.sluice.store.rocks.Keys;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** For each producer and topic, the highest stored sequence id (the manual's "mark"), and the last few requests. */
public final class ProducerSequenceStore {
    public static final int RECENT_REQUESTS = 32;
    public static final int MAX_NAMED_PRODUCERS = 100_000;
    static final long SESSION_TTL_MILLIS = TimeUnit.HOURS.toMillis(24);
    private static final int RESETS_PER_COMMIT = 200;

    /** A session has at most two requests in flight, so only its last two can be retried. */
    private static final int SESSION_REQUESTS = 2;

    /** A named producer, or the session of an unnamed one. A session's state expires. */
    public record Producer(String topic, String name, boolean isSession) {
        private byte[] key() {
            return Keys.of(isSession ? Keys.SESSIONS : Keys.NAMED_PRODUCERS, topic, name);
        }

        private int slots() {
            return isSession ? SESSION_REQUESTS : RECENT_REQUESTS;
        }
    }

    /**
     * What is stored of a producer, besides its recent requests.
     *
     * @param owner the client whose producer this is, if a named client has used it
     */
    public record SequenceState(
            long sequenceId,
            long requests,
            long usedAt,
            @Nullable String owner) {
        private static final SequenceState NEW = new SequenceState(Message.UNSET, 0, 0, null);

        static @Nullable SequenceState decode(byte @Nullable [] value) {
            if (value == null) {
                return null;
            }
            ByteReader in = new ByteReader(value);
            return new SequenceState(in.varint(), in.varint(), in.varint(), in.hasMore() ? in.text() : null);
        }
    }

    private final Database database;

    public ProducerSequenceStore(Database database) {
        this.database = database;
    }

    public OptionalLong lastSequenceId(Producer producer) {
        return lastSequenceId(database, producer);
    }

    /** Returns the state of a producer that is about to send. Refuses a new producer beyond the limit. */
    public SequenceState stateBeforeSend(Commit commit, Producer producer) {
        SequenceState state = SequenceState.decode(commit.writes().get(ColumnFamily.DEFAULT, producer.key()));
        if (state == null && !producer.isSession && namedProducerCount(commit) >= MAX_NAMED_PRODUCERS) {
            throw new RefusedException("the store already has the marks of " + MAX_NAMED_PRODUCERS
                    + " named producers, which is the limit; reset those that are no longer used");
        }
        return state == null ? SequenceState.NEW : state;
    }

    private static long namedProducerCount(Commit commit) {
        byte[] count = commit.writes().get(ColumnFamily.DEFAULT, Keys.NAMED_PRODUCER_COUNT);
        return count == null ? 0 : new ByteReader(count).varint();
    }

    private static void adjustProducerCount(Commit commit, Producer producer, int change) {
        if (!producer.isSession) {
            commit.writes()
                    .put(
                            ColumnFamily.DEFAULT,
                            Keys.NAMED_PRODUCER_COUNT,
                            new ByteWriter()
                                    .varint(Math.max(0, namedProducerCount(commit) + change))
                                    .toArray());
        }
    }

    private static OptionalLong lastSequenceId(KeyValueView view, Producer producer) {
        SequenceState state = SequenceState.decode(view.get(ColumnFamily.DEFAULT, producer.key()));
        return state == null ? OptionalLong.empty() : OptionalLong.of(state.sequenceId);
    }

    /** Returns the first result of the matcher for the records that were passed to {@link #advance} recently. */
    public <T> @Nullable T findRecentRequest(Commit commit, Producer producer, Function<byte[], @Nullable T> matcher) {
        List<T> found = new ArrayList<>();
        byte[] key = producer.key();
        commit.writes().scan(ColumnFamily.DEFAULT, Keys.successor(key), Keys.endOf(key), (slot, value) -> {
            T match = matcher.apply(value);
            return match == null || !found.add(match);
        });
        return found.isEmpty() ? null : found.get(0);
    }

    /** Records a stored request. A null {@code newOwner} keeps the present owner. */
    public void advance(
            Commit commit,
            Producer producer,
            SequenceState earlier,
            @Nullable String newOwner,
            long sequenceId,
            byte[] request) {
        byte[] key = producer.key();
        long requests = earlier.requests;
        if (requests == 0) {
            adjustProducerCount(commit, producer, 1);
        }
        ByteWriter state = new ByteWriter()
                .varint(sequenceId)
                .varint(requests + 1)
                .varint(commit.now().elapsed());
        String owner = newOwner != null ? newOwner : earlier.owner;
        if (owner != null) {
            state.text(owner);
        }
        commit.writes().put(ColumnFamily.DEFAULT, key, state.toArray());
        commit.writes().put(ColumnFamily.DEFAULT, slotKey(key, (int) (requests % producer.slots())), request);
    }

    /** Deletes a producer's state, and returns whether there was any. */
    public boolean reset(Commit commit, Producer producer) {
        boolean known = lastSequenceId(commit.writes(), producer).isPresent();
        if (known) {
            adjustProducerCount(commit, producer, -1);
            delete(commit, producer.key(), producer.slots());
        }
        return known;
    }

    /** Deletes the state of all of a topic's producers and sessions, in bounded commits. It blocks. */
    public void resetAll(Committer committer, String topic) {
        for (boolean isSession : new boolean[] {false, true}) {
            byte[] prefix = Keys.of(isSession ? Keys.SESSIONS : Keys.NAMED_PRODUCERS, topic);
            List<Producer> found = new ArrayList<>();
            byte[] from = prefix;
            do {
                found.clear();
                database.scan(ColumnFamily.DEFAULT, from, Keys.endOf(prefix), (key, value) -> {
                    if (key[key.length - 1] == 0) {
                        found.add(new Producer(
                                topic,
                                new String(key, prefix.length, key.length - prefix.length - 1, StandardCharsets.UTF_8),
                                isSession));
                    }
                    return found.size() < RESETS_PER_COMMIT;
                });
                if (!found.isEmpty()) {
                    from = Keys.endOf(found.get(found.size() - 1).key());
                    committer
                            .update(commit -> found.forEach(producer -> reset(commit, producer)))
                            .join();
                }
            } while (!found.isEmpty());
        }
    }

    /** Deletes the sessions that have been unused for a day. It blocks. */
    public void expireSessions(Committer committer, long nowElapsed) {
        long expiredBefore = nowElapsed - SESSION_TTL_MILLIS;
        List<byte[]> expired = new ArrayList<>();
        byte[] from = Keys.SESSIONS;
        do {
            expired.clear();
            database.scan(ColumnFamily.DEFAULT, from, Keys.endOf(Keys.SESSIONS), (key, value) -> {
                if (key[key.length - 1] == 0 && isUnusedSince(expiredBefore, value)) {
                    expired.add(key);
                }
                return expired.size() < 10_000;
            });
            if (!expired.isEmpty()) {
                from = Keys.successor(expired.get(expired.size() - 1));
                committer
                        .update(commit -> expired.stream()
                                .filter(key -> isUnusedSince(
                                        expiredBefore, commit.writes().get(ColumnFamily.DEFAULT, key)))
                                .forEach(key -> delete(commit, key, SESSION_REQUESTS)))
                        .join();
            }
        } while (!expired.isEmpty());
    }

    private static boolean isUnusedSince(long time, byte @Nullable [] value) {
        SequenceState state = SequenceState.decode(value);
        return state != null && state.usedAt < time;
    }

    private static void delete(Commit commit, byte[] key, int slots) {
        commit.writes().delete(ColumnFamily.DEFAULT, key);
        for (int i = 0; i < slots; i++) {
            commit.writes().delete(ColumnFamily.DEFAULT, slotKey(key, i));
        }
    }

    /** Slots are numbered from 1, so that only the producer's own key ends in a zero byte. */
    private static byte[] slotKey(byte[] producerKey, int index) {
        return new ByteWriter().raw(producerKey).fixed(index + 1L, 1).toArray();
    }
}
