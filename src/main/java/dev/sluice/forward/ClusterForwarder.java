package dev.sluice.forward;

import dev.sluice.config.LiveSettings;
import dev.sluice.config.TopicSettings;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.runtime.Registration;
import dev.sluice.runtime.TaskHealth;
import dev.sluice.runtime.Threads;
import dev.sluice.runtime.Throwables;
import dev.sluice.store.Store;
import dev.sluice.store.disk.StoreException;
import dev.sluice.store.log.LaneCounter;
import dev.sluice.store.log.LaneState;
import dev.sluice.store.log.Lanes;
import dev.sluice.store.log.TopicState;
import dev.sluice.upstream.ChannelConfig;
import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.OutboundBatch;
import dev.sluice.upstream.UpstreamConnector;
import dev.sluice.upstream.UpstreamException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Flow;
import java.util.function.Consumer;
import java.util.function.IntSupplier;
import java.util.function.Supplier;
import org.eclipse.microprofile.config.Config;
import org.eclipse.microprofile.reactive.messaging.Message;
import org.jspecify.annotations.Nullable;

/** The thread that runs one cluster's {@link Dispatcher} and performs its I/O against the store and the connector. */
final class ClusterForwarder implements DispatcherIo {

    /** How long a stop waits for outstanding acks, so that a restart does not have to resend those batches. */
    private static final long STOP_GRACE_MILLIS = 3_000;

    private final Store store;
    private final LiveSettings settings;
    private final ClusterContext context;
    private final String cluster;
    private final IntSupplier clusterCount;
    private final Supplier<Flow.Subscriber<Message<OutboundBatch>>> newSubscriber;
    private final ClusterHealth health;
    private final ForwardingMemory.Share memory;
    private final ForwarderEvents events = new ForwarderEvents(this::refresh);
    private final Thread thread;
    private final CompletableFuture<Boolean> ended = new CompletableFuture<>();
    private volatile List<Registration> storeListeners = List.of();

    // Owned by the thread.
    private Dispatcher dispatcher;
    private LatestLanes latest;
    private boolean paused;
    private long repairs;
    private final Map<String, Lane> lanes = new HashMap<>();
    private final Map<ConnectionState, OutboundStream> streams = new HashMap<>();
    private long stopDeadline = Long.MAX_VALUE;

    ClusterForwarder(
            Store store,
            LiveSettings settings,
            ClusterContext context,
            UpstreamConnector connector,
            ForwardingMemory.Share memory) {
        this.store = store;
        this.settings = settings;
        this.context = context;
        this.cluster = context.settings().name();
        Config channel = ChannelConfig.outgoing(context);
        this.newSubscriber = () -> connector.getSubscriber(channel);
        this.health = new ClusterHealth(
                cluster,
                context::isThrottled,
                () -> context.trafficRecorder().budget().bytesLeft() == 0);
        this.memory = memory;
        this.repairs = store.repairCount();
        this.clusterCount = () -> settings.get().clusters().size();
        this.latest = new LatestLanes(store, cluster, clusterCount);
        this.thread = Threads.vital("sluice-forward", this::run);
        this.dispatcher = new Dispatcher(this, context.settings(), health, memory, new Random());
    }

    void start() {
        paused = context.isPaused();
        dispatcher.pause(paused);
        health.activity(paused ? ClusterState.PAUSED : ClusterState.IDLE);
        storeListeners = List.of(
                store.onTopicChange(this::changed), store.onArchived(topics -> events.add(this::forgetArchived)));
        store.topics().forEach(this::changed);
        sendNow();
        thread.start();
    }

    ClusterHealth health() {
        return health;
    }

    ClusterContext context() {
        return context;
    }

    void sendNow() {
        events.add(() -> dispatcher.sendNow());
    }

    /** Applies a pause that has been saved. If this forwarder is stopping, its successor reads the pause instead. */
    CompletableFuture<?> pause(boolean pause) {
        CompletableFuture<Boolean> applied = new CompletableFuture<>();
        events.add(() -> {
            paused = pause;
            dispatcher.pause(pause);
            dispatcher.step();
            applied.complete(true);
        });
        return CompletableFuture.anyOf(applied, ended);
    }

    /** Gives the lanes their topics' current settings. Completes once no batch is read under the old ones. */
    CompletableFuture<?> reconfigureLanes() {
        CompletableFuture<Boolean> applied = new CompletableFuture<>();
        events.add(() -> {
            for (Lane lane : lanes.values()) {
                TopicSettings next = settings.get().topic(lane.topic);
                if (!next.equals(lane.settings)) {
                    dispatcher.reconfigure(lane, next);
                    latest.track(lane);
                }
            }
            applied.complete(true);
        });
        return CompletableFuture.anyOf(applied, ended);
    }

    boolean hasEnded() {
        return ended.isDone();
    }

    void requestStop() {
        events.add(() -> {
            dispatcher.stop();
            stopDeadline = now() + STOP_GRACE_MILLIS;
        });
    }

    void awaitStop() {
        Threads.join(thread);
        storeListeners.forEach(Registration::close);
        ended.complete(true);
    }

    private void changed(TopicState topic) {
        if (topic.lanes().containsKey(cluster)) {
            events.addTopicChange(topic.name());
        }
    }

    /** The connector frees what it keeps for those topics when its session ends. */
    private void forgetArchived() {
        if (lanes.values().removeIf(lane -> lane.isDone() && !store.hasTopicInMemory(lane.topic))) {
            latest.retainOnly(lanes.keySet());
            dispatcher.disconnect();
        }
    }

    /** A repair changes the contents of the lanes, so they restart from their synced cursors, as after a crash. */
    private void restartIfRepaired() {
        if (repairs != store.repairCount()) {
            repairs = store.repairCount();
            dispatcher.disconnect();
            dispatcher = new Dispatcher(this, context.settings(), health, memory, new Random());
            dispatcher.pause(paused || stopDeadline != Long.MAX_VALUE);
            lanes.keySet().forEach(topic -> health.topicDrained(topic, false));
            lanes.clear();
            latest.close();
            latest = new LatestLanes(store, cluster, clusterCount);
            store.topics().forEach(topic -> refresh(topic.name()));
            dispatcher.sendNow();
        }
    }

    private void refresh(String name) {
        TopicState topic = store.topic(name);
        LaneState state =
                topic == null || topic.isArchiveTotals() ? null : topic.lanes().get(cluster);
        if (state != null) {
            Lane lane = lanes.computeIfAbsent(
                    name,
                    unused -> latest.track(new Lane(
                            name, settings.get().topic(name), state.cursor(), state.count(LaneCounter.SETTLED))));
            lane.storedAt(state.cursor(), state.count(LaneCounter.SETTLED));
            dispatcher.queued(lane, state.count(LaneCounter.QUEUED));
        }
    }

    private void run(TaskHealth task) {
        long wakeAt = now();
        try {
            while (stopDeadline == Long.MAX_VALUE || !(dispatcher.isQuiescent() || now() >= stopDeadline)) {
                try {
                    long wait = Math.min(wakeAt, stopDeadline) - now();
                    task.waiting();
                    events.await(wait, dispatcher.isOffline());
                    for (Runnable event = events.poll(); event != null; event = events.poll()) {
                        task.working();
                        event.run();
                    }
                    task.working();
                    restartIfRepaired();
                    wakeAt = Math.min(dispatcher.step(), latest.step());
                    task.succeeded();
                } catch (RuntimeException | OutOfMemoryError e) {
                    // The device may be unattended, so keep the thread alive and resume from the last acks.
                    StoreException.reportUnlessOwn(task, e);
                    dispatcher.disconnect();
                    Thread.sleep(1_000);
                    store.topics().forEach(this::changed);
                    wakeAt = now();
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        dispatcher.disconnect();
        latest.close();
    }

    @Override
    public long now() {
        return store.clock().now().elapsed();
    }

    @Override
    public LaneRange read(Lane lane, long maxBytes) {
        try {
            LaneRange range = LaneReader.read(store, context.settings(), lane, latest.superseded(), maxBytes);
            if (repairs != store.repairCount()) {
                throw new UpstreamException(UpstreamException.Scope.TOPIC_UNAVAILABLE, "the store was repaired");
            }
            return range;
        } catch (StoreException | InvalidMessageException e) {
            throw new UpstreamException(UpstreamException.Scope.TOPIC_UNAVAILABLE, Throwables.rootMessage(e));
        }
    }

    @Override
    public void open(ConnectionState connection) {
        streams.put(
                connection, new OutboundStream(newSubscriber.get(), events::add, demand -> connection.demand = demand));
    }

    @Override
    public void send(ConnectionState connection, OutboundBatch batch, Consumer<@Nullable UpstreamException> outcome) {
        Objects.requireNonNull(streams.get(connection)).emit(batch, outcome);
    }

    @Override
    public void close(ConnectionState connection) {
        Objects.requireNonNull(streams.remove(connection)).complete();
    }

    @Override
    public void save(List<Lanes.Progress> progress, Consumer<Boolean> done) {
        var unused = store.updateUnlessRepaired(repairs, commit -> {
                    progress.forEach(lane -> Lanes.advance(commit, cluster, lane));
                    context.trafficRecorder().addTo(commit);
                })
                .whenComplete((saved, error) -> events.add(() -> done.accept(error == null)));
    }

    @Override
    public long wireBytes() {
        return context.traffic().sent();
    }

    @Override
    public long budgetBytesLeft() {
        return context.budgetBytesLeft();
    }
}
