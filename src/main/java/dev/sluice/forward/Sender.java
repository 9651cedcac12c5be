package dev.sluice.forward;

import dev.sluice.config.Settings;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.store.Counter;
import dev.sluice.store.LaneState;
import dev.sluice.store.Lanes;
import dev.sluice.store.Store;
import dev.sluice.store.StoreException;
import dev.sluice.store.Threads;
import dev.sluice.store.TopicState;
import io.smallrye.config.PropertiesConfigSource;
import io.smallrye.config.SmallRyeConfigBuilder;
import io.smallrye.reactive.messaging.connector.OutboundConnector;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Flow;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.eclipse.microprofile.config.Config;
import org.eclipse.microprofile.reactive.messaging.Message;
import org.eclipse.microprofile.reactive.messaging.spi.ConnectorFactory;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** The thread that runs one cluster's dispatcher, between the real store and the real connector. */
final class Sender implements World {
    private static final Logger LOG = Logger.getLogger(Sender.class);

    /** How long a stop waits for what is in flight, so that a restart need not send it again. */
    private static final long GRACE_MILLIS = 3_000;

    private final Store store;
    private final Settings settings;
    private final Uplink uplink;
    private final String cluster;
    private final OutboundConnector connector;
    private final Config channelConfig;
    private final Condition condition;
    private final BlockingQueue<Runnable> events = new LinkedBlockingQueue<>();
    private final Set<String> changedTopics = ConcurrentHashMap.newKeySet();
    private final Thread thread;

    // Owned by the thread.
    private Dispatcher dispatcher;
    private boolean paused;
    private long repairs;
    private final Map<String, Lane> lanes = new HashMap<>();
    private final Map<Channel, Flow.Subscriber<Message<Parcel>>> subscribers = new HashMap<>();
    private long giveUpAt = Long.MAX_VALUE;

    Sender(Store store, Settings settings, Uplink uplink, OutboundConnector connector) {
        this.store = store;
        this.settings = settings;
        this.uplink = uplink;
        this.cluster = uplink.settings().name();
        this.connector = connector;
        this.channelConfig = new SmallRyeConfigBuilder()
                .withSources(new PropertiesConfigSource(
                        Map.of(ConnectorFactory.CHANNEL_NAME_ATTRIBUTE, cluster), cluster, 100))
                .build();
        this.condition = new Condition(cluster);
        this.repairs = store.repairs();
        this.dispatcher = new Dispatcher(this, uplink.settings(), condition, new Random());
        this.thread = new Thread(this::run, "sluice-sender");
    }

    void start() {
        paused = uplink.isPaused();
        dispatcher.pause(paused);
        condition.activity(paused ? "paused" : "idle");
        store.onTopicChange(this::changed);
        store.topics().forEach(this::changed);
        hurry();
        thread.start();
    }

    Condition condition() {
        return condition;
    }

    Uplink uplink() {
        return uplink;
    }

    void hurry() {
        events.add(() -> dispatcher.hurry());
    }

    CompletableFuture<?> pause(boolean pause) {
        CompletableFuture<Boolean> applied = new CompletableFuture<>();
        return uplink.saveNote(Uplink.PAUSED_NOTE, pause ? new byte[0] : null).thenCompose(saved -> {
            events.add(() -> {
                paused = pause;
                dispatcher.pause(pause);
                dispatcher.step();
                applied.complete(true);
            });
            return applied;
        });
    }

    void requestStop() {
        events.add(() -> {
            dispatcher.stop();
            giveUpAt = now() + GRACE_MILLIS;
        });
    }

    void awaitStop() {
        Threads.join(thread);
    }

    private void changed(TopicState topic) {
        if (topic.lanes().containsKey(cluster) && changedTopics.add(topic.name())) {
            events.add(() -> refresh(topic.name()));
        }
    }

    /** A repair changes what the lanes hold, so they begin anew from their synced cursors, as after a crash. */
    private void restartIfRepaired() {
        if (repairs != store.repairs()) {
            repairs = store.repairs();
            dispatcher.disconnect();
            dispatcher = new Dispatcher(this, uplink.settings(), condition, new Random());
            dispatcher.pause(paused || giveUpAt != Long.MAX_VALUE);
            lanes.keySet().forEach(topic -> condition.drained(topic, false));
            lanes.clear();
            store.topics().forEach(topic -> refresh(topic.name()));
            dispatcher.hurry();
        }
    }

    private void refresh(String name) {
        changedTopics.remove(name);
        TopicState topic = store.topic(name);
        LaneState state = topic == null ? null : topic.lanes().get(cluster);
        if (state != null) {
            Lane lane = lanes.computeIfAbsent(
                    name, unused -> new Lane(name, settings.topic(name), state.cursor(), state.count(Counter.SETTLED)));
            dispatcher.queued(lane, state.count(Counter.QUEUED));
        }
    }

    private void run() {
        long wakeAt = now();
        try {
            while (giveUpAt == Long.MAX_VALUE || !(dispatcher.isSettled() || now() >= giveUpAt)) {
                try {
                    long wait = Math.min(wakeAt, giveUpAt) - now();
                    for (Runnable event = events.poll(wait, TimeUnit.MILLISECONDS);
                            event != null;
                            event = events.poll()) {
                        event.run();
                    }
                    restartIfRepaired();
                    wakeAt = dispatcher.step();
                } catch (RuntimeException | OutOfMemoryError e) {
                    // Nobody may come to restart this device, so forwarding starts afresh from the last acks.
                    LOG.errorf(e, "Forwarding to cluster %s failed, and starts again", cluster);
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
    }

    @Override
    public long now() {
        return store.clocks().now().elapsed();
    }

    @Override
    public Stretch read(Lane lane, long maxBytes) {
        try {
            Stretch stretch = LaneReader.read(store, cluster, lane, maxBytes);
            if (repairs != store.repairs()) {
                throw new Fault(Fault.Scope.TOPIC, "the store was repaired");
            }
            return stretch;
        } catch (StoreException | InvalidMessageException e) {
            throw new Fault(Fault.Scope.TOPIC, Fault.rootMessage(e));
        }
    }

    @Override
    @SuppressWarnings("unchecked") // The SPI has no way to say what a connector's messages hold.
    public void open(Channel channel) {
        var subscriber = (Flow.Subscriber<Message<Parcel>>) connector.getSubscriber(channelConfig);
        subscribers.put(channel, subscriber);
        subscriber.onSubscribe(new Flow.Subscription() {
            @Override
            public void request(long more) {
                events.add(() -> channel.demand += more);
            }

            @Override
            public void cancel() {
                events.add(() -> channel.demand = 0);
            }
        });
    }

    @Override
    public void send(Channel channel, Parcel parcel, Consumer<@Nullable Fault> outcome) {
        CompletableFuture<@Nullable Fault> first = new CompletableFuture<>();
        var unused = first.thenAccept(fault -> events.add(() -> outcome.accept(fault)));
        Objects.requireNonNull(subscribers.get(channel))
                .onNext(Message.of(
                        parcel,
                        () -> settle(first, null),
                        error -> settle(
                                first,
                                error instanceof Fault fault
                                        ? fault
                                        : new Fault(Fault.Scope.LINK, Fault.rootMessage(error)))));
    }

    private static CompletionStage<Void> settle(CompletableFuture<@Nullable Fault> outcome, @Nullable Fault fault) {
        outcome.complete(fault);
        return Session.DONE;
    }

    @Override
    public void close(Channel channel) {
        Objects.requireNonNull(subscribers.remove(channel)).onComplete();
    }

    @Override
    public void save(List<Lanes.Progress> progress, Consumer<Boolean> done) {
        var unused = store.updateUnlessRepaired(
                        repairs,
                        commit -> progress.forEach(lane -> store.lanes().advance(commit, cluster, lane)))
                .whenComplete((saved, error) -> events.add(() -> done.accept(error == null)));
    }

    @Override
    public long wireBytes() {
        return uplink.wireBytes();
    }
}
