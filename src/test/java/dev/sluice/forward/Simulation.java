package dev.sluice.forward;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.config.ConfigFile;
import dev.sluice.config.Settings;
import dev.sluice.runtime.MemoryPool;
import dev.sluice.store.log.Lanes;
import dev.sluice.upstream.OutboundBatch;
import dev.sluice.upstream.UpstreamException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;

/** Runs the real dispatcher against an in-memory store, link and broker, on a simulated clock. */
final class Simulation implements DispatcherIo {
    /** One topic's state in the store and at the broker. */
    static final class Topic {
        long accepted;
        long cursor;
        long arrived;

        /** The messages before this position have been purged, as far as they were still pending. */
        long purgedBefore;

        long duplicates;
        long attempts;
        long messageBytes = 1_000;
        /** When all of the topic's messages expire, if it has a TTL. */
        long expiresAt;
        /**
         * The broker refuses the topic ({@code refused}), or cannot store it until the connector gives up ({@code
         * stuck}).
         */
        boolean refused;

        boolean stuck;
    }

    private record Event(long at, long order, int incarnation, Runnable action) {}

    private static final long CONNECTOR_TIMEOUT_MILLIS = 8_000;

    final Map<String, Topic> topics = new TreeMap<>();
    final Settings settings;
    /** The memory that this cluster shares with one other. */
    final MemoryPool memory = new MemoryPool(32 << 20);

    long roundTripMillis = 20;
    double bytesPerMilli = 10_000;
    /** How long the broker takes for each probe. Probes are handled one at a time. */
    long probeMillis;

    int connections;
    int probes;
    boolean savesFail;

    /** The count of bytes on the wire at which the monthly budget is spent. */
    long budgetBytes = Long.MAX_VALUE;

    ClusterHealth health;

    private final Random random;
    private final PriorityQueue<Event> events =
            new PriorityQueue<>(Comparator.comparingLong(Event::at).thenComparingLong(Event::order));
    private final Set<ConnectionState> open = new HashSet<>();
    private final Set<ConnectionState> dead = new HashSet<>();
    private final Map<ConnectionState, Set<String>> stopped = new HashMap<>();
    private final Set<OutboundBatch> answered = new HashSet<>();
    private final Map<String, Lane> lanes = new HashMap<>();
    private final Map<OutboundBatch, long[]> ranges = new HashMap<>();
    private final ForwardingMemory.Share windowMemory = new ForwardingMemory(memory, 2).newShare();
    private Dispatcher dispatcher;
    private boolean linkUp = true;
    private double linkFreeAt;
    private long probedAt;
    private long now;
    private long order;
    private int incarnation;
    private long wireBytes;
    private long wakeAt;

    Simulation(long seed, String configuration, String... topicNames) {
        random = new Random(seed);
        settings = Settings.read(
                new ConfigFile(null, "sluice.name=n\nsluice.cluster.c.servers=c:1\n" + configuration, Map.of()));
        List.of(topicNames).forEach(name -> topics.put(name, new Topic()));
        restart();
    }

    void accept(String topic, long messages) {
        topics.get(topic).accepted += messages;
        dispatcher.queued(lanes.get(topic), topics.get(topic).accepted);
        wakeAt = now;
    }

    /** Drops the oldest pending messages, which the store does by moving the cursor. Some may be in flight. */
    void purge(String name, long messages) {
        Topic topic = topics.get(name);
        topic.cursor = topic.purgedBefore = Math.min(topic.accepted, topic.cursor + messages);
        topic.arrived = Math.max(topic.arrived, topic.cursor);
        lanes.get(name).storedAt(topic.cursor, topic.cursor);
        accept(name, 0);
    }

    /** Simulates a crash: unsaved state is lost, but batches on the wire still arrive. */
    void restart() {
        incarnation++;
        open.clear();
        health = new ClusterHealth("c", () -> false, () -> budgetBytesLeft() == 0);
        windowMemory.releaseAll();
        dispatcher = new Dispatcher(this, settings.clusters().get("c"), health, windowMemory, random);
        topics.forEach((name, topic) -> {
            lanes.put(name, new Lane(name, settings.topic(name), topic.cursor, topic.cursor));
            accept(name, 0);
        });
    }

    void flush() {
        dispatcher.sendNow();
        wakeAt = now;
    }

    /** Connections that see the link down stay silent for ever. */
    void link(boolean up) {
        linkUp = up;
        dead.addAll(up ? Set.of() : open);
    }

    void run(long millis) {
        long until = now + millis;
        for (int idleSteps = 0; ; ) {
            long next = Math.max(now, Math.min(wakeAt, events.isEmpty() ? Long.MAX_VALUE : events.peek().at));
            if (next > until) {
                now = until;
                return;
            }
            idleSteps = next == now && (events.isEmpty() || events.peek().at > now) ? idleSteps + 1 : 0;
            assertThat(idleSteps).as("steps in which no time passed").isLessThan(10);
            now = next;
            while (!events.isEmpty() && events.peek().at <= now) {
                Event event = events.remove();
                if (event.incarnation == incarnation || event.incarnation < 0) {
                    event.action.run();
                }
            }
            wakeAt = dispatcher.step();
        }
    }

    @Override
    public long now() {
        return now;
    }

    @Override
    public LaneRange read(Lane lane, long maxBytes) {
        Topic topic = topics.get(lane.topic);
        if (maxBytes == 0) {
            long expired = now < topic.expiresAt ? 0 : lane.unsent();
            topic.arrived += expired;
            return new LaneRange(
                    null, lane.sentPosition() + expired, expired, expired, 0, 0, 0, Math.max(1, topic.expiresAt - now));
        }
        long count = Math.min(lane.unsent(), Math.max(1, maxBytes / topic.messageBytes));
        OutboundBatch outbound =
                new OutboundBatch(lane.topic, List.of(new OutboundBatch.Slice(null, null, null, lane.sent())));
        ranges.put(outbound, new long[] {lane.sentPosition(), lane.sentPosition() + count});
        long bytes = count * topic.messageBytes;
        return new LaneRange(outbound, lane.sentPosition() + count, count, 0, 0, bytes, 2 * bytes, 0);
    }

    @Override
    public void open(ConnectionState connection) {
        connections++;
        open.add(connection);
        stopped.put(connection, new HashSet<>());
        assertThat(open).hasSize(1);
        dead.addAll(linkUp ? Set.of() : Set.of(connection));
        later(0, incarnation, () -> connection.demand += 2);
    }

    @Override
    public void send(ConnectionState connection, OutboundBatch outbound, Consumer<UpstreamException> outcome) {
        probes += outbound.isProbe() ? 1 : 0;
        Topic topic = topics.get(outbound.topic());
        long[] positions = outbound.isProbe() ? new long[2] : ranges.remove(outbound);
        long bytes = (positions[1] - positions[0]) * topic.messageBytes;
        long window = settings.clusters().get("c").windowBytes();
        assertThat((positions[0] - topic.cursor) * topic.messageBytes)
                .as("bytes sent past the synced cursor")
                .isLessThan(window);
        assertThat(outbound.isProbe() || positions[0] >= topic.purgedBefore)
                .as("only what is not purged is sent")
                .isTrue();
        later(0, incarnation, () -> connection.demand++);
        int sendingIncarnation = incarnation;
        long sentAt = now;
        later(CONNECTOR_TIMEOUT_MILLIS, sendingIncarnation, new Runnable() {
            @Override
            public void run() {
                if (open.contains(connection) && dead.contains(connection)) {
                    outcome.accept(UpstreamException.noResponse("c:1", now - sentAt));
                } else if (open.contains(connection) && !answered.contains(outbound)) {
                    later(1_000, sendingIncarnation, this);
                }
            }
        });
        if (dead.contains(connection)) {
            return;
        }
        wireBytes += bytes;
        linkFreeAt = Math.max(linkFreeAt, (double) now) + bytes / bytesPerMilli;
        probedAt = Math.max(probedAt, now) + (outbound.isProbe() ? probeMillis : 0);
        later(Math.max((long) linkFreeAt, outbound.isProbe() ? probedAt : 0) - now + roundTripMillis / 2, -1, () -> {
            Set<String> failedTopics = stopped.get(connection);
            if (outbound.isProbe()) {
                failedTopics.remove(outbound.topic());
            }
            if (dead.contains(connection) || failedTopics.contains(outbound.topic())) {
                return;
            }
            boolean stuck = topic.stuck && !outbound.isProbe();
            UpstreamException failure = topic.refused || stuck
                    ? new UpstreamException(
                            stuck ? UpstreamException.Scope.TOPIC_UNAVAILABLE : UpstreamException.Scope.TOPIC,
                            "refused")
                    : null;
            topic.attempts += failure == null ? 0 : 1;
            if (!outbound.isProbe() && (topic.refused || topic.stuck)) {
                stopped.get(connection).add(outbound.topic());
            } else if (!outbound.isProbe()) {
                assertThat(positions[0]).as("a first arrival out of order").isLessThanOrEqualTo(topic.arrived);
                topic.duplicates += Math.min(topic.arrived, positions[1]) - positions[0];
                topic.arrived = Math.max(topic.arrived, positions[1]);
            }
            // Acks of different partitions overtake each other.
            later(roundTripMillis / 2 + random.nextInt(5) + (stuck ? 3_000 : 0), sendingIncarnation, () -> {
                if (!dead.contains(connection)) {
                    answered.add(outbound);
                    outcome.accept(failure);
                }
            });
        });
    }

    @Override
    public void close(ConnectionState connection) {
        assertThat(open.remove(connection)).isTrue();
        if (random.nextBoolean()) {
            dead.add(connection);
        }
        linkFreeAt = Math.min(linkFreeAt, dead.contains(connection) && open.isEmpty() ? (double) now : linkFreeAt);
    }

    @Override
    public void save(List<Lanes.Progress> progress, Consumer<Boolean> done) {
        later(random.nextInt(30), incarnation, () -> {
            for (Lanes.Progress lane : savesFail ? new ArrayList<Lanes.Progress>() : progress) {
                Topic topic = topics.get(lane.topic());
                assertThat(lane.cursor())
                        .as("the cursor")
                        .isEqualTo(lane.settled())
                        .isBetween(topic.cursor > topic.purgedBefore ? topic.cursor : 0, topic.arrived);
                topic.cursor = Math.max(topic.cursor, lane.cursor());
            }
            done.accept(!savesFail);
        });
    }

    @Override
    public long wireBytes() {
        return wireBytes;
    }

    @Override
    public long budgetBytesLeft() {
        return Math.max(0, budgetBytes - wireBytes);
    }

    boolean isConnected() {
        return !open.isEmpty();
    }

    private void later(long millis, int onlyInIncarnation, Runnable action) {
        events.add(new Event(now + millis, order++, onlyInIncarnation, action));
    }
}
