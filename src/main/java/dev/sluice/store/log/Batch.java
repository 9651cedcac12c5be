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
 * One value of a topic's log. All but the messages themselves can be read without decompressing.
 *
 * @param runId the id of the start that appended it, plus the topic's number, so that ids differ between topics too
 * @param acceptedAt the wall clock when its messages were accepted
 * @param appendedAt the store's elapsed time when it joined the log
 * @param replayOf where its one message first stood, if it is a dead letter on its second way
 */
public record Batch(
        long runId,
        long first,
        long acceptedAt,
        long appendedAt,
        @Nullable Origin replayOf,
        Chunk chunk) {
    private static final int REPLAY = 1;

    /** What a message's id is made of. */
    public record Origin(long runId, long position) {}

    /** The position after its last message. */
    public long end() {
        return first + chunk.count();
    }

    public List<StoredMessage> messages() {
        return replayOf == null
                ? chunk.messages(runId, first, acceptedAt)
                : chunk.messages(replayOf.runId, replayOf.position, acceptedAt);
    }

    /** How many of its messages, from a position on, go to the cluster. */
    public long countFor(String cluster, long from) {
        Destinations destinations = chunk.destinations();
        if (from <= first || from >= end()) {
            return from <= first ? destinations.countFor(cluster) : 0;
        }
        return messages().stream()
                .skip(from - first)
                .filter(message -> destinations.includes(message, cluster))
                .count();
    }

    /** It names its topic, so that the log can be delivered even if all else is lost. */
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

    /** Shows the batches from the one that holds {@code position}, until the visitor returns false. */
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
