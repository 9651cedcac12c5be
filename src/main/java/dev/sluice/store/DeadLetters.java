package dev.sluice.store;

import dev.sluice.message.ByteReader;
import dev.sluice.message.ByteWriter;
import dev.sluice.message.MessageCodec;
import dev.sluice.message.StoredMessage;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Messages that a cluster will never take, filed under the cluster, the topic and their position in the log.
 *
 * <p>A message is filed as soon as it is refused, and is from then on left out of what its lane sends. It becomes a
 * dead letter, to be seen and counted, when the cursor passes it. So no crash can have it counted as delivered.
 */
public final class DeadLetters {
    public record Letter(
            String cluster, String topic, long position, String reason, long time, StoredMessage message) {}

    private final Store store;
    private final Database database;

    DeadLetters(Store store, Database database) {
        this.store = store;
        this.database = database;
    }

    /** Files the messages at these positions, each with its reason. */
    public void condemn(Commit commit, String cluster, String topic, NavigableMap<Long, String> reasons) {
        TopicState state = commit.topic(topic);
        LaneState lane = state.lane(cluster);
        store.read(state, Math.max(lane.cursor, reasons.firstKey()), batch -> {
            List<StoredMessage> messages = batch.messages();
            reasons.subMap(Math.max(lane.cursor, batch.first()), batch.end()).forEach((position, reason) -> {
                byte[] key = key(cluster, state, position);
                if (commit.writes.get(Family.DEAD_LETTERS, key) == null) {
                    ByteWriter out =
                            new ByteWriter().text(reason).varint(commit.now().wall());
                    MessageCodec.writeStored(messages.get((int) (position - batch.first())), out);
                    commit.writes.put(Family.DEAD_LETTERS, key, out.toArray());
                    lane.add(Counter.CONDEMNED, 1);
                }
            });
            return batch.end() <= reasons.lastKey();
        });
    }

    /** The positions in this range that the lane must leave out. */
    public Set<Long> condemned(String cluster, TopicState topic, long from, long to) {
        return positions(database, cluster, topic, from, to);
    }

    /** Shows a lane's dead letters in the range, until the visitor returns false. */
    public void scan(String cluster, TopicState topic, long from, long to, Predicate<Letter> visitor) {
        scan(database, cluster, topic, from, to, visitor);
    }

    /**
     * Removes a bounded number of a lane's dead letters in the range, and gives their positions.
     *
     * @param replay whether they join the log again, for this cluster alone, or are dropped
     */
    public List<Long> remove(Commit commit, String cluster, String topic, long from, long to, boolean replay) {
        TopicState state = commit.topic(topic);
        List<Letter> letters = new ArrayList<>();
        long[] bytes = {0};
        scan(commit.writes, cluster, state, from, to, letter -> {
            bytes[0] += letter.message.size() + 1024;
            return letters.add(letter) && bytes[0] < 1 << 20;
        });
        for (Letter letter : letters) {
            commit.delete(Family.DEAD_LETTERS, key(cluster, state, letter.position), letter.message.size());
            state.lane(cluster).add(Counter.DEAD_LETTERS, -1);
            if (replay) {
                requeue(commit, state, letter);
            } else {
                state.lane(cluster).add(Counter.DROPPED, 1);
            }
        }
        return letters.stream().map(Letter::position).toList();
    }

    private static void requeue(Commit commit, TopicState topic, Letter letter) {
        StoredMessage message = letter.message;
        List<String> alone = List.of(letter.cluster);
        ChunkBuilder builder = new ChunkBuilder(alone, alone::contains, message.size());
        builder.add(message);
        Chunk chunk = builder.take().with(new Destinations(alone, Map.of(letter.cluster, 1), 0));
        commit.enqueueReplay(
                topic, chunk, message.getPublishTime(), new Batch.Origin(message.run(), message.getPosition()));
    }

    static void scan(View view, String cluster, TopicState topic, long from, long to, Predicate<Letter> visitor) {
        LaneState lane = topic.lanes().get(cluster);
        long end = lane == null ? 0 : Math.min(to, lane.cursor);
        if (from < end) {
            view.scan(Family.DEAD_LETTERS, key(cluster, topic, from), key(cluster, topic, end), (key, value) -> {
                ByteReader in = new ByteReader(value);
                return visitor.test(new Letter(
                        cluster,
                        topic.name(),
                        Keys.lastNumber(key),
                        in.text(),
                        in.varint(),
                        MessageCodec.readStored(in)));
            });
        }
    }

    static Set<Long> positions(View view, String cluster, TopicState topic, long from, long to) {
        Set<Long> positions = new HashSet<>();
        if (from < to) {
            view.scan(
                    Family.DEAD_LETTERS,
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
