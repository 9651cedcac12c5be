package dev.sluice.store.log;

import dev.sluice.message.Message;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.message.internal.LocalId;
import dev.sluice.store.log.range.PositionRange;
import dev.sluice.store.log.range.Replay;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.KeyValueView;
import dev.sluice.store.rocks.Keys;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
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
 * @param replayOf for messages that are sent again, the original id of the first. Tables and readers skip such a batch.
 *     In the log it is a replayed dead letter, or a vacant chunk that takes up the positions of a {@link Replay}.
 * @param importInfo null unless the messages are from an import, and so may be older than those before them in the log
 */
public record Batch(
        long runId,
        long first,
        long acceptedAt,
        long appendedAt,
        @Nullable Origin replayOf,
        @Nullable Import importInfo,
        Chunk chunk) {
    private static final int REPLAY = 1;
    private static final int IMPORTED = 2;
    private static final int RESTORED = 4;
    private static final int HAS_FOLLOWS = 8;

    /** A long scan starts anew after this many batches, because an open iterator keeps deleted files on the disk. */
    private static final int BATCHES_PER_ITERATOR = 1_024;

    /** The two parts of a message's id. */
    public record Origin(long runId, long position) {
        public String id() {
            return new LocalId(runId, position).toString();
        }
    }

    /**
     * How an imported batch relates to the rest of the log.
     *
     * @param movedBy if a repair has lost the messages and an import has restored them, how much further on they are
     *     now. Otherwise 0.
     * @param follows in the exported store, the messages came after those of other sources up to this event time. They
     *     therefore replace such imported rows in a table, even if their own times are earlier. Otherwise 0.
     */
    public record Import(long movedBy, long follows) {
        /** For a restored delayed message, which replaced any row when it became due. */
        public static final long FOLLOWS_ALL = Long.MAX_VALUE;
    }

    /** See {@link Import#follows}. */
    public long follows() {
        return importInfo == null ? 0 : importInfo.follows;
    }

    public boolean imported() {
        return importInfo != null;
    }

    public boolean isRestored() {
        return importInfo != null && importInfo.movedBy > 0;
    }

    /** Returns the position that a message had before it was lost and restored. It decides which message is later. */
    public long originalPosition(long position) {
        return importInfo == null ? position : position - importInfo.movedBy;
    }

    /** Returns the position after the last message. */
    public long end() {
        return first + chunk.count();
    }

    public PositionRange positions() {
        return new PositionRange(first, end());
    }

    public List<StoredMessage> messages() {
        if (chunk.isVacant()) {
            return List.of();
        }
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

    /** Returns the clusters that have yet to get this batch's message at the index, be it in a replay. */
    public List<String> pendingClusters(TopicState topic, int index, Message message) {
        long position = first + index;
        List<String> clusters = new ArrayList<>(2);
        for (Map.Entry<String, LaneState> lane : topic.lanes().entrySet()) {
            String cluster = lane.getKey();
            boolean pending =
                    lane.getValue().isAhead(position) && chunk.destinations().includes(message, cluster);
            for (Replay replay : topic.replaysTo(cluster)) {
                pending |= replayOf == null
                        && replay.source().contains(position)
                        && lane.getValue().isAhead(position + replay.distance())
                        && Destinations.of(
                                        message,
                                        replay.includesUntagged()
                                                ? List.of(cluster)
                                                : chunk.destinations().defaults())
                                .contains(cluster);
            }
            if (pending) {
                clusters.add(cluster);
            }
        }
        return clusters;
    }

    /** Returns this batch of a replay's source as the replay's lane sees it. What is itself a replay is not sent. */
    Batch asPartOf(Replay replay) {
        return new Batch(
                replay.runId(),
                first + replay.distance(),
                acceptedAt,
                replay.appendedAt(),
                new Origin(runId, first),
                importInfo,
                replayOf == null
                        ? chunk.boundFor(replay.cluster(), replay.includesUntagged())
                        : Chunk.vacant(chunk.count()));
    }

    private Batch slice(PositionRange range) {
        if (range.from() <= first && end() <= range.to()) {
            return this;
        }
        PositionRange part = positions().intersect(range);
        int from = (int) (part.from() - first);
        Origin origin = replayOf == null ? null : new Origin(replayOf.runId, replayOf.position + from);
        return new Batch(
                runId,
                part.from(),
                acceptedAt,
                appendedAt,
                origin,
                importInfo,
                chunk.slice(from, from + (int) part.length()));
    }

    /** The value includes the topic's name, so that the log can be delivered even if all other records are lost. */
    byte[] encode(String topic) {
        ByteWriter out = new ByteWriter(topic.length() + 96);
        out.varint((replayOf == null ? 0 : REPLAY)
                        | (imported() ? IMPORTED : 0)
                        | (isRestored() ? RESTORED : 0)
                        | (follows() > 0 ? HAS_FOLLOWS : 0))
                .text(topic)
                .fixed(runId, Long.BYTES)
                .varint(acceptedAt)
                .varint(appendedAt);
        if (replayOf != null) {
            out.fixed(replayOf.runId, Long.BYTES).varint(replayOf.position);
        }
        if (isRestored()) {
            out.varint(first - originalPosition(first));
        }
        if (follows() > 0) {
            out.varint(follows());
        }
        return chunk.encodeAfter(out);
    }

    /**
     * Visits the batches from the one that contains {@code position}, until the visitor returns false. Purged messages
     * are cut out of them.
     */
    public static void scan(KeyValueView view, TopicState topic, long position, Predicate<Batch> visitor) {
        PositionRange wanted = new PositionRange(position, topic.end);
        for (PositionRange part : topic.purgedPositions().gapsIn(new PositionRange(0, topic.end))) {
            if (!scanPart(view, topic, part, wanted, visitor)) {
                return;
            }
        }
    }

    /**
     * Visits the batches that have wanted positions in a part of the log, and cuts off what lies outside that part.
     * Returns false if the visitor has ended the scan.
     */
    static boolean scanPart(
            KeyValueView view, TopicState topic, PositionRange part, PositionRange wanted, Predicate<Batch> visitor) {
        return scanStored(view, topic, part.intersect(wanted), batch -> visitor.test(batch.slice(part)));
    }

    /** Visits the batches that have positions in the range, as they are stored. Returns false if the visitor did. */
    static boolean scanStored(KeyValueView view, TopicState topic, PositionRange range, Predicate<Batch> visitor) {
        long[] next = {range.from()};
        boolean[] proceed = {true};
        while (proceed[0] && next[0] < range.to()) {
            int[] left = {BATCHES_PER_ITERATOR};
            view.scan(
                    ColumnFamily.LOG, Keys.batch(topic.id, next[0]), Keys.batch(topic.id, topic.end), (key, value) -> {
                        Batch batch = decode(topic, key, value);
                        next[0] = batch.end();
                        proceed[0] = batch.first >= range.to() || visitor.test(batch);
                        return proceed[0] && next[0] < range.to() && --left[0] > 0;
                    });
            if (left[0] > 0) {
                break;
            }
        }
        return proceed[0];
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
        Import imported = (flags & IMPORTED) == 0
                ? null
                : new Import((flags & RESTORED) == 0 ? 0 : in.varint(), (flags & HAS_FOLLOWS) == 0 ? 0 : in.varint());
        Chunk chunk = topic.resolvePlaceholder(Chunk.read(in));
        long first = Keys.lastNumber(key) + 1 - chunk.count();
        return new Batch(runId, first, acceptedAt, appendedAt, origin, imported, chunk);
    }
}
