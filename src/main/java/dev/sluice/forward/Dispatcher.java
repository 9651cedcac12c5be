package dev.sluice.forward;

import dev.sluice.config.ClusterSettings;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import java.util.random.RandomGenerator;

/**
 * Decides what one cluster is sent, and when. It belongs to one thread.
 *
 * <p>Lanes share one connection. A failure ends it, since only that surely stops what was queued behind. A lane that
 * may be the cause then retries on a second connection, a parcel at a time, so that its failures cost others nothing.
 */
final class Dispatcher {
    private static final long MAX_PARCEL_BYTES = 320 << 10;
    private static final long MAX_BACKOFF_MILLIS = 3_000;
    private static final long IDLE_MILLIS = TimeUnit.MINUTES.toMillis(5);

    private final World world;
    private final ClusterSettings settings;
    private final Condition condition;
    private final RandomGenerator random;
    private final Window window;
    private final Pacer pacer;
    private final Patience patience;
    private final Backoff backoff = new Backoff(MAX_BACKOFF_MILLIS);
    /** The lanes that are not done, kept in order so that the next to send is at or near the front. */
    private final Set<Lane> active = new TreeSet<>(Lane.URGENCY);

    private final Set<Lane> activeWithTtl = new LinkedHashSet<>();
    /** Lanes that failed, and use the second connection until a parcel gets through. */
    private final Set<Lane> suspects = new HashSet<>();

    private final Slot shared = new Slot(false);
    private final Slot trial = new Slot(true);
    private final List<Slot> slots = List.of(shared, trial);
    private boolean paused;
    private boolean stopping;
    private long turns;
    private long wakeAt;
    /** The time of the present step, which would otherwise read the clock for each lane. */
    private long steppedAt;

    Dispatcher(World world, ClusterSettings settings, Condition condition, RandomGenerator random) {
        this.world = world;
        this.settings = settings;
        this.condition = condition;
        this.random = random;
        this.window = new Window(world, settings.windowBytes(), this::retireIfDone);
        this.pacer = new Pacer(settings.maxRate());
        this.patience = new Patience(settings.requestTimeoutMillis());
    }

    /** The lane has had this many messages in all. */
    void queued(Lane lane, long total) {
        lane.queued(total, world.now() + settings.lingerMillis());
        if (!lane.isDone() && active.add(lane) && lane.settings.ttlMillis() > 0) {
            activeWithTtl.add(lane);
        }
    }

    private void retireIfDone(Lane lane) {
        if (lane.isDone() && active.remove(lane)) {
            activeWithTtl.remove(lane);
            condition.drained(lane.topic, active.isEmpty());
        }
    }

    /** Ends the linger of all that is waiting. */
    void hurry() {
        active.forEach(lane -> lane.lingerUntil = Long.MIN_VALUE);
    }

    void pause(boolean pause) {
        paused = pause;
    }

    /** Sends nothing more, but goes on taking acks and saving cursors. */
    void stop() {
        stopping = true;
    }

    boolean isSettled() {
        return window.isSaved() && bytesInFlight() == 0;
    }

    void disconnect() {
        slots.forEach(this::close);
    }

    /** Does all that can be done now, and gives the time at which there may be more even if nothing happens. */
    long step() {
        wakeAt = Long.MAX_VALUE;
        steppedAt = world.now();
        slots.forEach(this::watch);
        pacer.update(world.now(), world.wireBytes(), bytesInFlight());
        if (!stopping) {
            activeWithTtl.forEach(this::expire);
        }
        if (!stopping && !paused && !active.isEmpty() && isDue(backoff.until())) {
            if (!suspects.isEmpty()) {
                feed(trial);
            }
            feed(shared);
        }
        // Again, to be woken for the timeouts of what was just sent.
        slots.forEach(this::watch);
        wakeAt = Math.min(wakeAt, window.saveIfDue(stopping));
        Channel any = shared.channel != null ? shared.channel : trial.channel;
        condition.activity(
                paused ? "paused" : any == null ? "idle" : any.heardAt == Long.MIN_VALUE ? "connecting" : "connected");
        return wakeAt;
    }

    /** A ttl frees space even while nothing can be sent. */
    private void expire(Lane lane) {
        if (lane.unsent() > 0 && !lane.hasFlights() && isDue(lane.nextExpiryAt)) {
            Stretch stretch = read(lane, 0);
            lane.nextExpiryAt = world.now() + stretch.expiresIn();
            wakeAt = Math.min(wakeAt, lane.nextExpiryAt);
            skip(lane, stretch);
        }
    }

    private void feed(Slot slot) {
        while (slot.channel == null || slot.channel.demand > 0) {
            Channel channel = slot.channel;
            boolean room = channel != null && hasRoom(slot, channel);
            Lane lane = active.stream()
                    .filter(candidate -> suspects.contains(candidate) == slot.forSuspects && candidate.unsent() > 0)
                    .filter(candidate -> isDue(candidate.readyAt()))
                    .filter(candidate -> channel == null
                            || (channel.admitted.contains(candidate) ? room : !channel.isProbing(candidate)))
                    .findFirst()
                    .orElse(null);
            if (lane == null) {
                return;
            }
            if (channel == null) {
                Channel opened = new Channel(settings.windowBytes(), world.now());
                world.open(opened);
                slot.channel = opened;
            } else if (channel.admitted.contains(lane)) {
                send(slot, channel, lane);
            } else {
                probe(slot, channel, lane);
            }
        }
    }

    private boolean hasRoom(Slot slot, Channel channel) {
        return channel.hasRoom()
                && !(slot.forSuspects && channel.bytesInFlight() > 0)
                && window.hasRoom()
                && isDue(steppedAt + pacer.waitMillis(bytesInFlight()));
    }

    private void probe(Slot slot, Channel channel, Lane lane) {
        channel.probe(lane, world.now());
        world.send(channel, Parcel.probe(lane.topic), fault -> {
            if (slot.channel != channel || !channel.answered(lane, world.now())) {
                return;
            }
            if (fault != null && fault.scope() != Fault.Scope.TOPIC) {
                fail(slot, channel, lane, fault);
                return;
            }
            channel.heardAt = channel.usedAt = world.now();
            if (fault == null) {
                channel.admitted.add(lane);
            } else {
                condition.reached();
                block(lane, fault.reason());
            }
        });
    }

    private void send(Slot slot, Channel channel, Lane lane) {
        active.remove(lane);
        lane.lastTurn = ++turns;
        active.add(lane);
        Stretch stretch =
                read(lane, Math.min(MAX_PARCEL_BYTES, Math.min(channel.maxParcelBytes(), pacer.maxParcelBytes())));
        Parcel parcel = stretch.parcel();
        if (parcel == null) {
            skip(lane, stretch);
            return;
        }
        Flight flight = channel.launch(lane, stretch, world.now());
        if (slot.forSuspects) {
            parcel.markLast();
        }
        window.sent(flight);

        world.send(channel, parcel, fault -> {
            if (slot.channel != channel) {
                return;
            }
            if (fault == null) {
                acked(channel, flight);
            } else if (fault.scope() == Fault.Scope.TOPIC) {
                close(slot);
                condition.reached();
                suspects.add(lane);
                block(lane, fault.reason());
            } else {
                fail(slot, channel, lane, fault);
            }
        });
    }

    private Stretch read(Lane lane, long maxBytes) {
        try {
            return world.read(lane, maxBytes);
        } catch (Fault unreadable) {
            block(lane, unreadable.reason());
            return new Stretch(null, lane.sentPosition(), 0, 0, 0, lane.backoff.until() - world.now());
        }
    }

    private void skip(Lane lane, Stretch stretch) {
        Flight flight = new Flight(lane, stretch, world.now(), 0);
        window.sent(flight);
        window.acked(flight);
    }

    private void acked(Channel channel, Flight flight) {
        channel.heardAt = channel.usedAt = world.now();
        channel.acked(flight, world.now());
        window.acked(flight);
        pacer.acked(flight.stretch.bytes());
        patience.acked(flight, world.now());
        backoff.succeeded();
        flight.lane.backoff.succeeded();
        suspects.remove(flight.lane);
        flight.lane.stalls = 0;
        condition.delivered(flight.lane.topic);
    }

    /** The clients are told never to give up, so every timeout is here. */
    private void watch(Slot slot) {
        Channel channel = slot.channel;
        if (channel == null) {
            return;
        }
        Flight oldest = channel.oldest();
        Lane probed = channel.oldestProbe();
        if (oldest != null && isDue(oldest.sentAt + patience.millisFor(oldest))) {
            stalled(slot, channel, oldest);
        } else if (oldest == null
                && probed != null
                && isDue(channel.oldestProbeSince + settings.requestTimeoutMillis())) {
            if (channel.heardAt < channel.oldestProbeSince) {
                fail(slot, Fault.silence(settings));
            } else {
                // It answered others, but may have gone since. Only a fresh connection can tell.
                close(slot);
                suspects.add(probed);
                probed.backoff.failed(world.now(), random);
            }
            wakeAt = world.now();
        } else if (channel.isQuiet()
                && (paused
                        || (slot.forSuspects && suspects.stream().noneMatch(active::contains))
                        || isDue(channel.usedAt + IDLE_MILLIS))) {
            close(slot);
        }
    }

    private void stalled(Slot slot, Channel channel, Flight oldest) {
        List<Lane> blamed = channel.suspects(oldest);
        if (blamed.isEmpty()) {
            fail(slot, Fault.silence(settings));
            return;
        }
        close(slot);
        for (Lane lane : blamed) {
            lane.stalls++;
            suspects.add(lane);
        }
        if (slot.forSuspects) {
            block(oldest.lane, "the broker knows the topic but does not acknowledge its messages");
        }
        wakeAt = world.now();
    }

    private void block(Lane lane, String reason) {
        lane.backoff.failed(world.now(), random);
        wakeAt = Math.min(wakeAt, lane.backoff.until());
        // A probe may outlive the messages that it was for, and nothing would then end the trouble.
        if (!lane.isDone()) {
            condition.topicFailed(lane.topic, reason);
        }
    }

    /** An error that the connector cannot place is the lane's own if the cluster is answering others. */
    private void fail(Slot slot, Channel channel, Lane lane, Fault fault) {
        boolean unplaced = fault.scope() == Fault.Scope.LINK;
        if (unplaced && channel.heardAt != Long.MIN_VALUE) {
            suspects.add(lane);
        }
        Channel others = slot.forSuspects ? shared.channel : null;
        if (unplaced && others != null && others.heardAt >= channel.usedAt) {
            close(slot);
            block(lane, fault.reason());
        } else {
            fail(slot, fault);
        }
    }

    private void fail(Slot slot, Fault fault) {
        close(slot);
        backoff.failed(world.now(), random);
        wakeAt = Math.min(wakeAt, backoff.until());
        if (!active.isEmpty()) {
            condition.clusterFailed(fault);
        }
    }

    private void close(Slot slot) {
        Channel channel = slot.channel;
        if (channel != null) {
            slot.channel = null;
            channel.lanesInFlight().forEach(window::rewind);
            world.close(channel);
        }
    }

    private long bytesInFlight() {
        return shared.bytesInFlight() + trial.bytesInFlight();
    }

    /** Whether the time has come. If not, the dispatcher will be woken for it. */
    private boolean isDue(long time) {
        if (time > steppedAt) {
            wakeAt = Math.min(wakeAt, time);
        }
        return time <= steppedAt;
    }
}
