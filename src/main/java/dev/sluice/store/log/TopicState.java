package dev.sluice.store.log;

import dev.sluice.store.log.range.PositionRange;
import dev.sluice.store.log.range.PositionSet;
import dev.sluice.store.log.range.Replay;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A topic's counters and lanes. A commit changes only its own copy, so a published instance is immutable. */
public final class TopicState {
    /** The prefix of a placeholder's name. No cluster's name can start with it. */
    private static final String PLACEHOLDER_PREFIX = "?";

    final int id;
    private final String name;
    long end;
    long stored;
    long delayed;
    long evicted;
    long logBytes;
    long delayedBytes;

    /**
     * The size of the messages in open transactions. It is not in the topic's record, but summed up at each opening.
     */
    long transactionBytes;
    /** The trimmer has examined every batch before this position since its retention ended. */
    long retentionSwept;

    /** The topic was deleted, and nothing has been sent to its name since. */
    boolean deleted;

    /** The number of messages that the user has removed, be they stored or delayed. */
    long purged;

    /** The positions that were purged for all clusters and readers, as long as a stored batch precedes or has one. */
    PositionSet purgedPositions = PositionSet.EMPTY;

    /** The end of the last range that has left {@link #purgedPositions}. The log has no batch before it. */
    long purgedBefore;

    /** See {@link #holesBefore()}. */
    long holesBefore;

    /** In ascending order. A replay stays until the trimmer has swept its source behind it. */
    List<Replay> replays = List.of();

    /** How many positions since {@link #start} were taken by replays, and so never had a message. */
    long vacantPositions;

    /** Where the topic was last deleted. It is remembered for good, so that no position is ever used twice. */
    long start;

    /** See {@link #runStart()}. It is not in the topic's record. */
    long runStart = Long.MAX_VALUE;

    /** Sorted by cluster. */
    Map<String, LaneState> lanes = new TreeMap<>();
    /** The clusters that each past placeholder was assigned to, by its number. So an assignment rewrites no batch. */
    List<List<String>> bindings = List.of();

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

    /** Returns the position that the next message gets. */
    public long end() {
        return end;
    }

    public long stored() {
        return stored;
    }

    public long delayed() {
        return delayed;
    }

    /** Returns how many retained messages were deleted early, to make room for new ones. */
    public long evicted() {
        return evicted;
    }

    /** Returns the compressed size of the messages: stored, delayed, and in open transactions. */
    public long bytes() {
        return logBytes + delayedBytes + transactionBytes;
    }

    public long logBytes() {
        return logBytes;
    }

    public long retentionSwept() {
        return retentionSwept;
    }

    public long purged() {
        return purged;
    }

    public PositionSet purgedPositions() {
        return purgedPositions;
    }

    /** Returns the purged positions together with all before {@link #purgedBefore}, be they purged or only trimmed. */
    public PositionSet discardedPositions() {
        return purgedPositions.plus(new PositionRange(0, Math.max(start, purgedBefore)));
    }

    /**
     * Returns the positions that are known to have no message for readers: discarded ones, and those of listed replays.
     */
    public PositionSet emptyPositions() {
        PositionSet empty = discardedPositions();
        for (Replay replay : replays) {
            empty = empty.plus(replay.source().shift(replay.distance()));
        }
        return empty;
    }

    /**
     * Returns a position from which on each position either has a message for readers or is among the {@link #emptyPositions}.
     * Trimming stays behind the subscriptions, so theirs are usually all beyond it.
     */
    public long holesBefore() {
        return holesBefore;
    }

    void markHolesBefore(long position) {
        holesBefore = Math.max(holesBefore, position);
    }

    /** Returns how many messages a reader finds in the range, given the holes that are not among the {@link #emptyPositions}. */
    public long countIn(PositionRange range, PositionSet holes) {
        return Math.min(stored, range.length() - emptyPositions().countIn(range) - holes.countIn(range));
    }

    /** Returns the position of the first message since the topic was created, or last deleted. */
    public long start() {
        return start;
    }

    /** Returns the first position that was appended since the database was opened, or else the largest number. */
    public long runStart() {
        return runStart;
    }

    /** A deleted topic is in no list. Its counters still count towards its clusters' totals. */
    public boolean isDeleted() {
        return deleted;
    }

    /** Returns whether this is no topic, but the sum of the archived topics' counters. */
    public boolean isArchiveTotals() {
        return name.equals(ArchivedTopics.TOTALS);
    }

    /** Returns the number of messages that have joined the log since {@link #start}. */
    public long appended() {
        return end - start - vacantPositions;
    }

    /** Returns how many of those have been trimmed or purged. */
    public long removed() {
        return appended() - stored;
    }

    public List<Replay> replays() {
        return replays;
    }

    List<Replay> replaysTo(String cluster) {
        return replays.isEmpty()
                ? replays
                : replays.stream()
                        .filter(replay -> replay.cluster().equals(cluster))
                        .toList();
    }

    /**
     * Returns whether the lane consists of the log's own messages for the cluster from the cursor on, and no others.
     */
    public boolean isPlainLane(String cluster) {
        return replaysTo(cluster).isEmpty() && laneOf(cluster).dropped.isEmpty();
    }

    /** Returns the part of a replay's source that its lane has not passed. */
    public PositionRange unsentSource(Replay replay) {
        return replay.sourceFrom(laneOf(replay.cluster()).cursor);
    }

    /** Returns whether a replay has yet to send a message in the range. */
    public boolean isNeededByReplay(PositionRange range) {
        for (Replay replay : replays) {
            PositionRange positions = replay.positionsOf(range);
            if (!positions.isEmpty() && !laneOf(replay.cluster()).isDoneWith(positions)) {
                return true;
            }
        }
        return false;
    }

    private LaneState laneOf(String cluster) {
        return Objects.requireNonNull(lanes.get(cluster));
    }

    /** Returns the position of the oldest message that a cluster still needs, or the end of the log. */
    public long oldestPending() {
        return lanes.keySet().stream().mapToLong(this::oldestPending).min().orElse(end);
    }

    /** Returns a position before which the cluster needs no message, not even for a replay. */
    public long oldestPending(String cluster) {
        LaneState lane = laneOf(cluster);
        long oldest = lane.pending() > 0 ? lane.cursor : end;
        for (Replay replay : replaysTo(cluster)) {
            PositionRange unsent = unsentSource(replay);
            oldest = unsent.isEmpty() || lane.pending() == 0 ? oldest : Math.min(oldest, unsent.from());
        }
        return oldest;
    }

    public Map<String, LaneState> lanes() {
        return Collections.unmodifiableMap(lanes);
    }

    /**
     * Returns the placeholder: the destination of the messages that the topic accepts while no cluster is configured.
     */
    public static String placeholder(@Nullable TopicState topic) {
        return PLACEHOLDER_PREFIX + (topic == null ? 0 : topic.bindings.size());
    }

    public static boolean isPlaceholder(String destination) {
        return destination.startsWith(PLACEHOLDER_PREFIX);
    }

    /** Returns the name that users see for a cluster or a placeholder. */
    public static String displayName(String destination) {
        return isPlaceholder(destination) ? "none" : destination;
    }

    LaneState lane(String cluster) {
        return lanes.computeIfAbsent(cluster, unused -> new LaneState(end));
    }

    /** Like {@link #lane}, but a new lane's cursor is at the start of the log. */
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
        stored += chunk.isVacant() ? 0 : chunk.count();
        vacantPositions += chunk.isVacant() ? chunk.count() : 0;
        deleted = false;
        return first;
    }

    /** Assigns the messages that wait under the current placeholder to these clusters. */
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

    /** Returns the chunk with its placeholder, if it has one, replaced by the clusters that were assigned to it. */
    public Chunk resolvePlaceholder(Chunk chunk) {
        List<String> defaults = chunk.destinations().defaults();
        if (defaults.size() != 1 || !isPlaceholder(defaults.get(0))) {
            return chunk;
        }
        List<String> clusters = resolvePlaceholder(defaults.get(0));
        return clusters.equals(defaults)
                ? chunk
                : chunk.withDestinations(chunk.destinations().bind(defaults.get(0), clusters));
    }

    /** Returns the clusters that a placeholder was assigned to, or else the destination itself. */
    List<String> resolvePlaceholder(String destination) {
        int index = isPlaceholder(destination)
                ? Integer.parseInt(destination.substring(PLACEHOLDER_PREFIX.length()))
                : bindings.size();
        return index < bindings.size() ? bindings.get(index) : List.of(destination);
    }

    /** Saves 170 bytes for a topic with one lane. Afterwards only a copy can be changed. */
    void compact() {
        lanes = lanes.size() > 1 ? lanes : Map.copyOf(lanes);
    }

    TopicState copy() {
        TopicState copy = new TopicState(id, name);
        copy.end = end;
        copy.stored = stored;
        copy.delayed = delayed;
        copy.evicted = evicted;
        copy.logBytes = logBytes;
        copy.delayedBytes = delayedBytes;
        copy.transactionBytes = transactionBytes;
        copy.retentionSwept = retentionSwept;
        copy.bindings = bindings;
        copy.purged = purged;
        copy.purgedPositions = purgedPositions;
        copy.purgedBefore = purgedBefore;
        copy.holesBefore = holesBefore;
        copy.replays = replays;
        copy.vacantPositions = vacantPositions;
        copy.start = start;
        copy.runStart = runStart;
        copy.deleted = deleted;
        lanes.forEach((cluster, lane) -> copy.lanes.put(cluster, lane.copy()));
        return copy;
    }
}
