package dev.sluice.store.log;

import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.KeyValueView;
import dev.sluice.store.rocks.Keys;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * One entry of a topic's log. Everything except the messages can be read without decompressing.
 *
 * @param runId the id of the run that appended the batch, plus the topic's id, so that message ids differ between
 *     topics
 * @param first the position of the first message
 * @param acceptedAt the wall clock when the messages were accepted
 * @param appendedAt the store's elapsed time when the batch joined the log
 * @param replayOf for a replayed dead letter, the original id of the batch's only message
 */
public record Batch(
        long runId,
        long first,
        long acceptedAt,
        long appendedAt,
        @Nullable Origin replayOf,
        Chunk chunk) {
    private static final int REPLAY = 1;

    /** The two parts of a message's id. */
    public record Origin(long runId, long position) {}

    /** Returns the position after the last message. */
    public long end() {
        return first + chunk.count();
    }

    public List<StoredMessage> messages() {
        return replayOf == null
                ? chunk.messages(runId, first, acceptedAt)
                : chunk.messages(replayOf.runId, replayOf.position, acceptedAt);
    }

    /** Returns how many of the messages at or after {@code from} go to the cluster. */
    public long countFor(String cluster, long from) {
        Destinations destinations = chunk.destinations();
        if (from <= first || from >= end()) {
            return from <= first ? destinations.countFor(cluster) : 0;
        }
        return chunk.indexesFor(cluster)
                .get((int) (from - first), chunk.count())
                .cardinality();
    }

    /** The value includes the topic's name, so that the log can be delivered even if all other records are lost. */
    byte[] encode(String topic) {
        ByteWriter out = new ByteWriter(chunk.storedBytes() + topic.length() + 96);
        out.varint(replayOf == null ? 0 : REPLAY)
                .text(topic)
                .fixed(runId, Long.BYTES)
                .varint(acceptedAt)
                .varint(appendedAt);
        if (replayOf != null) {
            out.fixed(replayOf.runId, Long.BYTES).varint(replayOf.position);
        }
        chunk.write(out);
        return out.toArray();
    }

    /** Visits the batches from the one that contains {@code position}, until the visitor returns false. */
    public static void scan(KeyValueView view, TopicState topic, long position, Predicate<Batch> visitor) {
        if (position < topic.end) {
            view.scan(
                    ColumnFamily.LOG,
                    Keys.batch(topic.id, position),
                    Keys.batch(topic.id, topic.end),
                    (key, value) -> visitor.test(decode(topic, key, value)));
        }
    }

    static String topicOf(byte[] value) {
        ByteReader in = new ByteReader(value);
        in.varint();
        return in.text();
    }

    static Batch decode(TopicState topic, byte[] key, byte[] value) {
        ByteReader in = new ByteReader(value);
        long flags = in.varint();
        in.view();
        long runId = in.fixed(Long.BYTES);
        long acceptedAt = in.varint();
        long appendedAt = in.varint();
        Origin origin = (flags & REPLAY) != 0 ? new Origin(in.fixed(Long.BYTES), in.varint()) : null;
        Chunk chunk = topic.resolvePlaceholder(Chunk.read(in));
        return new Batch(runId, Keys.lastNumber(key) + 1 - chunk.count(), acceptedAt, appendedAt, origin, chunk);
    }
}
