package dev.sluice.store.log;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.store.log.range.DroppedRange;
import dev.sluice.store.log.range.PositionRange;
import dev.sluice.store.log.range.PositionSet;
import dev.sluice.store.log.range.Replay;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.KeyValueView;
import dev.sluice.store.rocks.Keys;
import dev.sluice.store.rocks.WriteBatch;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The record in which a {@link TopicState} is stored. */
public final class TopicRecord {
    private TopicRecord() {}

    static void write(TopicState topic, WriteBatch writes) {
        writes.put(ColumnFamily.DEFAULT, Keys.of(Keys.TOPICS, topic.name()), encode(topic));
    }

    static byte[] encode(TopicState topic) {
        ByteWriter out = new ByteWriter(128).varint(topic.id).text(topic.name());
        out.varint(topic.end)
                .varint(topic.stored)
                .varint(topic.delayed)
                .varint(topic.evicted)
                .varint(topic.retentionSwept);
        out.list(topic.bindings, clusters -> out.list(clusters, out::text));
        out.list(topic.lanes.entrySet(), lane -> lane.getValue().write(out.text(lane.getKey())));
        out.varint(topic.logBytes).varint(topic.delayedBytes);
        out.varint(topic.purged)
                .varint(topic.vacantPositions)
                .varint(topic.start)
                .varint(topic.deleted ? 1 : 0);
        out.list(topic.purgedPositions.ranges(), range -> range.write(out));
        out.list(topic.replays, replay -> replay.write(out));
        topic.lanes.values().forEach(lane -> out.list(lane.dropped, range -> range.write(out)));
        out.varint(topic.purgedBefore).varint(topic.holesBefore);
        return out.toArray();
    }

    public static List<TopicState> readAll(KeyValueView view) {
        Map<String, Long> inTransactions = new HashMap<>();
        view.scanPrefix(ColumnFamily.DEFAULT, Keys.TRANSACTION_TOPICS, (key, value) -> {
            inTransactions.merge(Keys.topicOfTransaction(key), new ByteReader(value).varint(), Long::sum);
            return true;
        });
        List<TopicState> all = new ArrayList<>();
        view.scanPrefix(ColumnFamily.DEFAULT, Keys.TOPICS, (key, value) -> all.add(decode(value)));
        all.forEach(topic -> topic.transactionBytes = inTransactions.getOrDefault(topic.name(), 0L));
        return all;
    }

    static TopicState decode(byte[] value) {
        ByteReader in = new ByteReader(value);
        TopicState topic = new TopicState(in.count(), in.text());
        topic.end = in.varint();
        topic.stored = in.varint();
        topic.delayed = in.varint();
        topic.evicted = in.varint();
        topic.retentionSwept = in.varint();
        topic.bindings = in.list(() -> in.list(in::text));
        for (int left = in.count(); left > 0; left--) {
            topic.lanes.put(in.text(), LaneState.read(in));
        }
        topic.logBytes = in.varint();
        topic.delayedBytes = in.varint();
        // A record of format 1 ends here.
        if (in.hasMore()) {
            topic.purged = in.varint();
            topic.vacantPositions = in.varint();
            topic.start = in.varint();
            topic.deleted = in.varint() != 0;
            topic.purgedPositions = new PositionSet(in.list(() -> PositionRange.read(in)));
            topic.replays = in.list(() -> Replay.read(in));
            topic.lanes.values().forEach(lane -> lane.dropped = in.list(() -> DroppedRange.read(in)));
            topic.purgedBefore = in.varint();
        }
        topic.holesBefore = in.hasMore() ? in.varint() : topic.end;
        return topic;
    }
}
