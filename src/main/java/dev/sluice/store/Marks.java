package dev.sluice.store;

import dev.sluice.message.ByteReader;
import dev.sluice.message.ByteWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** For each producer and topic, the highest sequence id stored, and a record of the last few requests. */
public final class Marks {
    public static final int RECENT_REQUESTS = 32;
    static final int MAX_NAMED = 100_000;
    static final long SESSION_LIFE_MILLIS = TimeUnit.HOURS.toMillis(24);

    /** A named producer, or else the session of an unnamed one, whose mark expires. */
    public record Producer(String topic, String name, boolean isSession) {
        private byte[] key() {
            return Keys.of(isSession ? Keys.SESSION_MARKS : Keys.NAMED_MARKS, topic, name);
        }

        /** A session has one request in flight, so only its last can be retried. */
        private int slots() {
            return isSession ? 1 : RECENT_REQUESTS;
        }
    }

    private record Mark(long sequenceId, long requests, long usedAt) {
        static @Nullable Mark decode(byte @Nullable [] value) {
            if (value == null) {
                return null;
            }
            ByteReader in = new ByteReader(value);
            return new Mark(in.varint(), in.varint(), in.varint());
        }
    }

    private final Database database;

    Marks(Database database) {
        this.database = database;
    }

    public OptionalLong mark(Producer producer) {
        return mark(database, producer);
    }

    /** The mark of a producer that is about to send. A new one past the limit is refused. */
    public OptionalLong mark(Commit commit, Producer producer) {
        OptionalLong mark = mark(commit.writes, producer);
        if (mark.isEmpty() && !producer.isSession && named(commit) >= MAX_NAMED) {
            throw new Refusal("the store already has the marks of " + MAX_NAMED
                    + " named producers, which is the limit; reset those that are no longer used");
        }
        return mark;
    }

    private static long named(Commit commit) {
        byte[] count = commit.writes.get(Family.DEFAULT, Keys.NAMED_MARK_COUNT);
        return count == null ? 0 : new ByteReader(count).varint();
    }

    private static void count(Commit commit, Producer producer, int change) {
        if (!producer.isSession) {
            commit.writes.put(
                    Family.DEFAULT,
                    Keys.NAMED_MARK_COUNT,
                    new ByteWriter().varint(Math.max(0, named(commit) + change)).toArray());
        }
    }

    private static OptionalLong mark(View view, Producer producer) {
        Mark mark = Mark.decode(view.get(Family.DEFAULT, producer.key()));
        return mark == null ? OptionalLong.empty() : OptionalLong.of(mark.sequenceId);
    }

    /** What {@link #raise} was given for the recent requests, in no order. */
    public List<byte[]> recent(Commit commit, Producer producer) {
        List<byte[]> requests = new ArrayList<>();
        byte[] key = producer.key();
        commit.writes.scan(Family.DEFAULT, Keys.successor(key), Keys.endOf(key), (slot, value) -> requests.add(value));
        return requests;
    }

    public void raise(Commit commit, Producer producer, long sequenceId, byte[] request) {
        byte[] key = producer.key();
        Mark earlier = Mark.decode(commit.writes.get(Family.DEFAULT, key));
        if (earlier == null) {
            count(commit, producer, 1);
        }
        long requests = earlier == null ? 0 : earlier.requests;
        ByteWriter mark = new ByteWriter()
                .varint(sequenceId)
                .varint(requests + 1)
                .varint(commit.now().elapsed());
        commit.writes.put(Family.DEFAULT, key, mark.toArray());
        commit.writes.put(Family.DEFAULT, slot(key, (int) (requests % producer.slots())), request);
    }

    /** Forgets a producer, and says whether it was known. */
    public boolean reset(Commit commit, Producer producer) {
        boolean known = mark(commit.writes, producer).isPresent();
        if (known) {
            count(commit, producer, -1);
            delete(commit, producer.key(), producer.slots());
        }
        return known;
    }

    void expireSessions(Store store) {
        long expiredBefore = store.clocks().now().elapsed() - SESSION_LIFE_MILLIS;
        List<byte[]> expired = new ArrayList<>();
        byte[] from = Keys.SESSION_MARKS;
        do {
            expired.clear();
            database.scan(Family.DEFAULT, from, Keys.endOf(Keys.SESSION_MARKS), (key, value) -> {
                if (key[key.length - 1] == 0 && isUnusedSince(expiredBefore, value)) {
                    expired.add(key);
                }
                return expired.size() < 10_000;
            });
            if (!expired.isEmpty()) {
                from = Keys.successor(expired.get(expired.size() - 1));
                store.update(commit -> expired.stream()
                                .filter(key -> isUnusedSince(expiredBefore, commit.writes.get(Family.DEFAULT, key)))
                                .forEach(key -> delete(commit, key, 1)))
                        .join();
            }
        } while (!expired.isEmpty());
    }

    private static boolean isUnusedSince(long time, byte @Nullable [] value) {
        Mark mark = Mark.decode(value);
        return mark != null && mark.usedAt < time;
    }

    private static void delete(Commit commit, byte[] key, int slots) {
        commit.writes.delete(Family.DEFAULT, key);
        for (int i = 0; i < slots; i++) {
            commit.writes.delete(Family.DEFAULT, slot(key, i));
        }
    }

    /** Counted from 1, since only a mark's own key ends in zero. */
    private static byte[] slot(byte[] markKey, int index) {
        return new ByteWriter().raw(markKey).fixed(index + 1L, 1).toArray();
    }
}
