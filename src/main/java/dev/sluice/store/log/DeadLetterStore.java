package dev.sluice.store.log;

import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.message.internal.MessageCodec;
import dev.sluice.store.disk.RefusedException;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.Database;
import dev.sluice.store.rocks.KeyValueView;
import dev.sluice.store.rocks.Keys;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.function.ObjLongConsumer;
import java.util.function.Predicate;

/**
 * Messages that a cluster will never accept, keyed by the cluster, the topic and their position in the log.
 *
 * <p>A message is marked as soon as the cluster refuses it, and its lane then skips it. It becomes a visible and
 * counted dead letter when the cursor passes it. So a crash between the two steps cannot get it counted as delivered.
 */
public final class DeadLetterStore {
    public record DeadLetter(
            String cluster, String topic, long position, String reason, long time, StoredMessage message) {}

    /** Which cluster has refused a message, why and when. */
    public record Refusal(String cluster, String reason, long time) {}

    private final Database database;

    private final ObjLongConsumer<Commit> admission;

    /** @param admission throws a {@link RefusedException} unless a dead letter of this size has room */
    public DeadLetterStore(Database database, ObjLongConsumer<Commit> admission) {
        this.database = database;
        this.admission = admission;
    }

    /**
     * Marks the messages at these positions, and stores a copy of each with the reason.
     *
     * @throws RefusedException if a copy has no room. The messages before it stay marked.
     */
    public void mark(Commit commit, String cluster, String topic, NavigableMap<Long, String> reasons) {
        TopicState state = commit.topic(topic);
        LaneState lane = state.lane(cluster);
        long from = Math.max(lane.cursor, reasons.firstKey());
        new LaneLog(database, state, cluster).read(from, reasons.lastKey() + 1, batch -> {
            List<StoredMessage> messages = batch.messages();
            reasons.subMap(Math.max(lane.cursor, batch.first()), batch.end()).forEach((position, reason) -> {
                byte[] key = key(cluster, state, position);
                if (commit.writes().get(ColumnFamily.DEAD_LETTERS, key) == null) {
                    byte[] value = encode(reason, commit.now().wall(), messages.get((int) (position - batch.first())));
                    admission.accept(commit, value.length);
                    commit.writes().put(ColumnFamily.DEAD_LETTERS, key, value);
                    lane.add(LaneCounter.MARKED_DEAD, 1);
                }
            });
            return true;
        });
    }

    /** Marks the only message of a chunk that this commit has appended. The caller must have asked for room. */
    public static void markAppended(
            Commit commit, String topic, long position, Chunk chunk, Batch.Origin id, Refusal refusal) {
        TopicState state = commit.topic(topic);
        StoredMessage message =
                chunk.messages(id.runId(), id.position(), commit.now().wall()).get(0);
        commit.writes()
                .put(
                        ColumnFamily.DEAD_LETTERS,
                        key(refusal.cluster, state, position),
                        encode(refusal.reason, refusal.time, message));
        state.lane(refusal.cluster).add(LaneCounter.MARKED_DEAD, 1);
    }

    private static byte[] encode(String reason, long time, StoredMessage message) {
        ByteWriter out = new ByteWriter().text(reason).varint(time);
        MessageCodec.writeStored(message, out);
        return out.toArray();
    }

    /** Returns the positions in this range that the lane must skip. */
    public Set<Long> markedPositions(String cluster, TopicState topic, long from, long to) {
        return positions(database, cluster, topic, from, to);
    }

    /** Visits a lane's dead letters in the range, until the visitor returns false. */
    public void scan(String cluster, TopicState topic, long from, long to, Predicate<DeadLetter> visitor) {
        scan(database, cluster, topic, from, to, visitor);
    }

    /**
     * Removes a bounded number of a lane's dead letters in the range, and returns their positions.
     *
     * @param replay true to append them to the log again, for this cluster only, and false to drop them
     */
    public List<Long> remove(Commit commit, String cluster, String topic, long from, long to, boolean replay) {
        TopicState state = commit.topic(topic);
        List<DeadLetter> deadLetters = new ArrayList<>();
        long[] bytes = {0};
        scan(commit.writes(), cluster, state, from, to, deadLetter -> {
            bytes[0] += deadLetter.message.size() + 1024;
            return deadLetters.add(deadLetter) && bytes[0] < 1 << 20;
        });
        for (DeadLetter deadLetter : deadLetters) {
            commit.writes()
                    .deleteAndReclaim(
                            ColumnFamily.DEAD_LETTERS,
                            key(cluster, state, deadLetter.position),
                            deadLetter.message.size());
            state.lane(cluster).add(LaneCounter.DEAD_LETTERS, -1);
            if (replay) {
                requeue(commit, state, deadLetter);
            } else {
                state.lane(cluster).add(LaneCounter.DROPPED, 1);
            }
        }
        return deadLetters.stream().map(DeadLetter::position).toList();
    }

    private static void requeue(Commit commit, TopicState topic, DeadLetter deadLetter) {
        StoredMessage message = deadLetter.message;
        List<String> onlyCluster = List.of(deadLetter.cluster);
        ChunkBuilder builder = new ChunkBuilder(onlyCluster, onlyCluster::contains, message.size());
        builder.add(message);
        Chunk chunk = builder.take().withDestinations(new Destinations(onlyCluster, Map.of(deadLetter.cluster, 1), 0));
        commit.appendAccepted(
                topic.name(),
                chunk,
                message.getPublishTime(),
                new Batch.Origin(message.getRunId(), message.getPosition()));
    }

    public static void scan(
            KeyValueView view, String cluster, TopicState topic, long from, long to, Predicate<DeadLetter> visitor) {
        LaneState lane = topic.lanes().get(cluster);
        long end = lane == null ? 0 : Math.min(to, lane.cursor);
        if (from < end) {
            view.scan(ColumnFamily.DEAD_LETTERS, key(cluster, topic, from), key(cluster, topic, end), (key, value) -> {
                ByteReader in = new ByteReader(value);
                return visitor.test(new DeadLetter(
                        cluster,
                        topic.name(),
                        Keys.lastNumber(key),
                        in.text(),
                        in.varint(),
                        MessageCodec.readStored(in)));
            });
        }
    }

    static Set<Long> positions(KeyValueView view, String cluster, TopicState topic, long from, long to) {
        Set<Long> positions = new HashSet<>();
        if (from < to) {
            view.scan(
                    ColumnFamily.DEAD_LETTERS,
                    key(cluster, topic, from),
                    key(cluster, topic, to),
                    (key, value) -> positions.add(Keys.lastNumber(key)));
        }
        return positions;
    }

    static byte[] key(String cluster, TopicState topic, long position) {
        return Keys.named(new byte[0], cluster)
                .raw(Keys.batch(topic.id, position))
                .toArray();
    }
}
