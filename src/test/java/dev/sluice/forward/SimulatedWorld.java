package dev.sluice.forward;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.config.ConfigFile;
import dev.sluice.config.Settings;
import dev.sluice.store.Lanes;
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

/** A store, a link and a broker in memory, on a clock of their own, around the real dispatcher. */
final class SimulatedWorld implements World {
    /** What the store holds of one topic, and what the broker does. */
    static final class Topic {
        long accepted;
        long cursor;
        long arrived;
        long duplicates;
        long messageBytes = 1_000;
        /** When all that it holds expires, if it has a ttl. */
        long expiresAt;
        /** The broker refuses it, or else takes it and never answers. */
        boolean refused;

        boolean stuck;
    }

    private record Event(long at, long order, int life, Runnable action) {}

    final Map<String, Topic> topics = new TreeMap<>();
    final Settings settings;
    long roundTripMillis = 20;
    double bytesPerMilli = 10_000;
    /** How long the broker takes over each probe, one after the other. */
    long probeMillis;

    int connections;
    boolean savesFail;
    Condition condition;

    private final Random random;
    private final PriorityQueue<Event> events =
            new PriorityQueue<>(Comparator.comparingLong(Event::at).thenComparingLong(Event::order));
    private final Set<Channel> open = new HashSet<>();
    private final Set<Channel> dead = new HashSet<>();
    private final Map<Channel, Set<String>> stopped = new HashMap<>();
    private final Map<String, Lane> lanes = new HashMap<>();
    private final Map<Parcel, long[]> ranges = new HashMap<>();
    private Dispatcher dispatcher;
    private boolean linkUp = true;
    private double linkFreeAt;
    private long probedAt;
    private long now;
    private long order;
    private int life;
    private long wireBytes;
    private long wakeAt;

    SimulatedWorld(long seed, String configuration, String... topicNames) {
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

    /** A crash: all that is not saved is forgotten, but what is on the wire still arrives. */
    void restart() {
        life++;
        open.clear();
        condition = new Condition("c");
        dispatcher = new Dispatcher(this, settings.clusters().get("c"), condition, random);
        topics.forEach((name, topic) -> {
            lanes.put(name, new Lane(name, settings.topic(name), topic.cursor, topic.cursor));
            accept(name, 0);
        });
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
                if (event.life == life || event.life < 0) {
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
    public Stretch read(Lane lane, long maxBytes) {
        Topic topic = topics.get(lane.topic);
        if (maxBytes == 0) {
            long expired = now < topic.expiresAt ? 0 : lane.unsent();
            topic.arrived += expired;
            return new Stretch(
                    null, lane.sentPosition() + expired, expired, expired, 0, Math.max(1, topic.expiresAt - now));
        }
        long count = Math.min(lane.unsent(), Math.max(1, maxBytes / topic.messageBytes));
        Parcel parcel = new Parcel(lane.topic, 0, List.of(new Parcel.Item(null, lane.sentPosition(), lane.sent())));
        ranges.put(parcel, new long[] {lane.sentPosition(), lane.sentPosition() + count});
        return new Stretch(parcel, lane.sentPosition() + count, count, 0, count * topic.messageBytes, 0);
    }

    @Override
    public void open(Channel channel) {
        connections++;
        open.add(channel);
        stopped.put(channel, new HashSet<>());
        assertThat(open).hasSizeLessThanOrEqualTo(2);
        dead.addAll(linkUp ? Set.of() : Set.of(channel));
        later(0, life, () -> channel.demand += 2);
    }

    @Override
    public void send(Channel channel, Parcel parcel, Consumer<Fault> outcome) {
        Topic topic = topics.get(parcel.topic());
        long[] range = parcel.isProbe() ? new long[2] : ranges.remove(parcel);
        long bytes = (range[1] - range[0]) * topic.messageBytes;
        long window = settings.clusters().get("c").windowBytes();
        assertThat((range[0] - topic.cursor) * topic.messageBytes)
                .as("bytes sent past the synced cursor")
                .isLessThan(window);
        later(0, life, () -> channel.demand++);
        if (dead.contains(channel)) {
            return;
        }
        wireBytes += bytes;
        linkFreeAt = Math.max(linkFreeAt, (double) now) + bytes / bytesPerMilli;
        int sender = life;
        probedAt = Math.max(probedAt, now) + (parcel.isProbe() ? probeMillis : 0);
        later(Math.max((long) linkFreeAt, parcel.isProbe() ? probedAt : 0) - now + roundTripMillis / 2, -1, () -> {
            if (dead.contains(channel)
                    || (!parcel.isProbe() && stopped.get(channel).contains(parcel.topic()))) {
                return;
            }
            Fault fault = topic.refused ? new Fault(Fault.Scope.TOPIC, "refused") : null;
            if (!parcel.isProbe() && (topic.refused || topic.stuck)) {
                stopped.get(channel).add(parcel.topic());
            } else if (!parcel.isProbe()) {
                assertThat(range[0]).as("a first arrival out of order").isLessThanOrEqualTo(topic.arrived);
                topic.duplicates += Math.min(topic.arrived, range[1]) - range[0];
                topic.arrived = Math.max(topic.arrived, range[1]);
            }
            if (parcel.isProbe() || !topic.stuck) {
                // Acks of different partitions overtake each other.
                later(roundTripMillis / 2 + random.nextInt(5), sender, () -> {
                    if (!dead.contains(channel)) {
                        outcome.accept(fault);
                    }
                });
            }
        });
    }

    @Override
    public void close(Channel channel) {
        assertThat(open.remove(channel)).isTrue();
        if (random.nextBoolean()) {
            dead.add(channel);
        }
        linkFreeAt = Math.min(linkFreeAt, dead.contains(channel) && open.isEmpty() ? (double) now : linkFreeAt);
    }

    @Override
    public void save(List<Lanes.Progress> progress, Consumer<Boolean> done) {
        later(random.nextInt(30), life, () -> {
            for (Lanes.Progress lane : savesFail ? new ArrayList<Lanes.Progress>() : progress) {
                Topic topic = topics.get(lane.topic());
                assertThat(lane.cursor())
                        .as("the cursor")
                        .isEqualTo(lane.settled())
                        .isBetween(topic.cursor, topic.arrived);
                topic.cursor = lane.cursor();
            }
            done.accept(!savesFail);
        });
    }

    @Override
    public long wireBytes() {
        return wireBytes;
    }

    private void later(long millis, int onlyInLife, Runnable action) {
        events.add(new Event(now + millis, order++, onlyInLife, action));
    }
}
