package dev.sluice.store;

import dev.sluice.message.ByteReader;
import dev.sluice.message.ByteWriter;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A topic's log and lanes, as of one commit. Only a commit changes it, and only its own copy. */
public final class TopicState {
    /** Starts the name of the lane in which messages wait for a cluster. No cluster's name can start with it. */
    private static final String STAND_IN = "?";

    final int id;
    private final String name;
    long end;
    long stored;
    long delayed;
    long shed;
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
    public long shed() {
        return shed;
    }

    /** The size of its stored and delayed messages, as compressed. */
    public long bytes() {
        return logBytes + delayedBytes;
    }

    /** The position before which no cluster needs anything. */
    long oldestPending() {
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
    public static String standIn(@Nullable TopicState topic) {
        return STAND_IN + (topic == null ? 0 : topic.bindings.size());
    }

    public static boolean isStandIn(String destination) {
        return destination.startsWith(STAND_IN);
    }

    /** The name under which users see a destination. */
    public static String shownName(String destination) {
        return isStandIn(destination) ? "none" : destination;
    }

    LaneState lane(String cluster) {
        return lanes.computeIfAbsent(cluster, unused -> new LaneState(end));
    }

    /** As {@link #lane}, but a new one begins with the log. */
    LaneState laneFromStart(String cluster) {
        return lanes.computeIfAbsent(cluster, unused -> new LaneState(0));
    }

    /** Gives the messages that wait for a cluster to these clusters. */
    void bind(List<String> clusters) {
        LaneState waiting = lanes.remove(standIn(this));
        if (waiting == null) {
            return;
        }
        List<List<String>> all = new ArrayList<>(bindings);
        all.add(clusters);
        bindings = List.copyOf(all);
        clusters.forEach(cluster -> lane(cluster).absorb(waiting));
        retentionSwept = Math.min(retentionSwept, waiting.cursor);
    }

    /** The chunk with its stand-in, if it has one, replaced by what that has come to mean. */
    Chunk bound(Chunk chunk) {
        List<String> defaults = chunk.destinations().defaults();
        if (defaults.size() != 1 || !isStandIn(defaults.get(0))) {
            return chunk;
        }
        int index = Integer.parseInt(defaults.get(0).substring(STAND_IN.length()));
        return index < bindings.size()
                ? chunk.with(chunk.destinations().bind(defaults.get(0), bindings.get(index)))
                : chunk;
    }

    TopicState copy() {
        TopicState copy = new TopicState(id, name);
        copy.end = end;
        copy.stored = stored;
        copy.delayed = delayed;
        copy.shed = shed;
        copy.logBytes = logBytes;
        copy.delayedBytes = delayedBytes;
        copy.retentionSwept = retentionSwept;
        copy.bindings = bindings;
        lanes.forEach((cluster, lane) -> copy.lanes.put(cluster, lane.copy()));
        return copy;
    }

    void writeTo(Database.Writes writes) {
        ByteWriter out = new ByteWriter(128).varint(id).text(name);
        out.varint(end).varint(stored).varint(delayed).varint(shed).varint(retentionSwept);
        out.list(bindings, clusters -> out.list(clusters, out::text));
        out.list(lanes.entrySet(), lane -> lane.getValue().write(out.text(lane.getKey())));
        writes.put(
                Family.DEFAULT,
                Keys.of(Keys.TOPICS, name),
                out.varint(logBytes).varint(delayedBytes).toArray());
    }

    static List<TopicState> readAll(View view) {
        List<TopicState> all = new ArrayList<>();
        view.scanPrefix(Family.DEFAULT, Keys.TOPICS, (key, value) -> all.add(decode(value)));
        return all;
    }

    private static TopicState decode(byte[] value) {
        ByteReader in = new ByteReader(value);
        TopicState topic = new TopicState(in.count(), in.text());
        topic.end = in.varint();
        topic.stored = in.varint();
        topic.delayed = in.varint();
        topic.shed = in.varint();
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
