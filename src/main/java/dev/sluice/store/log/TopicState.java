package dev.sluice.store.log;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.KeyValueView;
import dev.sluice.store.rocks.Keys;
import dev.sluice.store.rocks.WriteBatch;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A topic's log and lanes, as of one commit. Only a commit changes it, and only its own copy. */
public final class TopicState {
    /** Starts the name of the lane in which messages wait for a cluster. No cluster's name can start with it. */
    private static final String PLACEHOLDER_PREFIX = "?";

    final int id;
    private final String name;
    long end;
    long stored;
    long delayed;
    long evicted;
    long logBytes;
    long delayedBytes;
    /** Every batch before this position was looked at for trimming after its retention had run out. */
    long retentionSwept;

    private final Map<String, LaneState> lanes = new TreeMap<>();
    /** What the first, second and later stand-ins turned out to mean. Binding thus rewrites no batch. */
    private List<List<String>> bindings = List.of();

    TopicState(int id, String name) {
        this.id = id;
        this.name = name;
    }

    /** Returns the number that stands for the topic in keys. */
    public int id() {
        return id;
    }

    public String name() {
        return name;
    }

    /** The position that the next message gets. */
    public long end() {
        return end;
    }

    public long stored() {
        return stored;
    }

    public long delayed() {
        return delayed;
    }

    /** How many merely retained messages gave way to new ones. */
    public long evicted() {
        return evicted;
    }

    /** The size of its stored and delayed messages, as compressed. */
    public long bytes() {
        return logBytes + delayedBytes;
    }

    public long delayedBytes() {
        return delayedBytes;
    }

    public long retentionSwept() {
        return retentionSwept;
    }

    /** The position before which no cluster needs anything. */
    public long oldestPending() {
        return lanes.values().stream()
                .filter(lane -> lane.pending() > 0)
                .mapToLong(LaneState::cursor)
                .min()
                .orElse(end);
    }

    public Map<String, LaneState> lanes() {
        return Collections.unmodifiableMap(lanes);
    }

    /** The destination of messages that a topic accepts while no cluster is configured. */
    public static String placeholder(@Nullable TopicState topic) {
        return PLACEHOLDER_PREFIX + (topic == null ? 0 : topic.bindings.size());
    }

    public static boolean isPlaceholder(String destination) {
        return destination.startsWith(PLACEHOLDER_PREFIX);
    }

    /** The name under which users see a destination. */
    public static String displayName(String destination) {
        return isPlaceholder(destination) ? "none" : destination;
    }

    public LaneState lane(String cluster) {
        return lanes.computeIfAbsent(cluster, unused -> new LaneState(end));
    }

    /** As {@link #lane}, but a new one begins with the log. */
    LaneState laneFromStart(String cluster) {
        return lanes.computeIfAbsent(cluster, unused -> new LaneState(0));
    }

    /** Counts a chunk that joins the log, and returns the position of its first message. */
    long append(Chunk chunk) {
        long first = end;
        chunk.destinations()
                .counts()
                .forEach((cluster, count) -> lane(cluster).enqueue(count, first, first + chunk.count()));
        end += chunk.count();
        stored += chunk.count();
        return first;
    }

    /** Gives the messages that wait for a cluster to these clusters. */
    void bind(List<String> clusters) {
        LaneState waiting = lanes.remove(placeholder(this));
        if (waiting == null) {
            return;
        }
        List<List<String>> all = new ArrayList<>(bindings);
        all.add(clusters);
        bindings = List.copyOf(all);
        clusters.forEach(cluster -> lane(cluster).merge(waiting));
        retentionSwept = Math.min(retentionSwept, waiting.cursor);
    }

    /** The chunk with its stand-in, if it has one, replaced by what that has come to mean. */
    Chunk resolvePlaceholder(Chunk chunk) {
        List<String> defaults = chunk.destinations().defaults();
        if (defaults.size() != 1 || !isPlaceholder(defaults.get(0))) {
            return chunk;
        }
        int index = Integer.parseInt(defaults.get(0).substring(PLACEHOLDER_PREFIX.length()));
        return index < bindings.size()
                ? chunk.withDestinations(chunk.destinations().bind(defaults.get(0), bindings.get(index)))
                : chunk;
    }

    TopicState copy() {
        TopicState copy = new TopicState(id, name);
        copy.end = end;
        copy.stored = stored;
        copy.delayed = delayed;
        copy.evicted = evicted;
        copy.logBytes = logBytes;
        copy.delayedBytes = delayedBytes;
        copy.retentionSwept = retentionSwept;
        copy.bindings = bindings;
        lanes.forEach((cluster, lane) -> copy.lanes.put(cluster, lane.copy()));
        return copy;
    }

    void writeTo(WriteBatch writes) {
        ByteWriter out = new ByteWriter(128).varint(id).text(name);
        out.varint(end).varint(stored).varint(delayed).varint(evicted).varint(retentionSwept);
        out.list(bindings, clusters -> out.list(clusters, out::text));
        out.list(lanes.entrySet(), lane -> lane.getValue().write(out.text(lane.getKey())));
        writes.put(
                ColumnFamily.DEFAULT,
                Keys.of(Keys.TOPICS, name),
                out.varint(logBytes).varint(delayedBytes).toArray());
    }

    public static List<TopicState> readAll(KeyValueView view) {
        List<TopicState> all = new ArrayList<>();
        view.scanPrefix(ColumnFamily.DEFAULT, Keys.TOPICS, (key, value) -> all.add(decode(value)));
        return all;
    }

    private static TopicState decode(byte[] value) {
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
        return topic;
    }
}
