package dev.sluice.mqtt.delivery;

import dev.sluice.config.LiveSettings;
import dev.sluice.config.Settings;
import dev.sluice.mqtt.MqttCounters;
import dev.sluice.mqtt.client.Acks;
import dev.sluice.mqtt.client.PacketSink;
import dev.sluice.mqtt.client.Rights;
import dev.sluice.mqtt.client.SessionRequest;
import dev.sluice.mqtt.client.SubscribeRequest;
import dev.sluice.mqtt.session.ClientSession;
import dev.sluice.mqtt.session.SessionConnection;
import dev.sluice.mqtt.session.SharedGroup;
import dev.sluice.mqtt.source.MessageAges;
import dev.sluice.mqtt.source.PageCache;
import dev.sluice.mqtt.source.RetainedMessages;
import dev.sluice.mqtt.source.Routing;
import dev.sluice.mqtt.source.SourceLogs;
import dev.sluice.runtime.Registration;
import dev.sluice.runtime.SupervisedExecutor;
import dev.sluice.store.Store;
import dev.sluice.store.state.MqttInboundStore;
import dev.sluice.subscription.Subscription;
import dev.sluice.subscription.Subscriptions;
import dev.sluice.table.Tables;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.ToIntFunction;
import org.jboss.logging.Logger;

/**
 * What the MQTT listener calls for its subscribers. Thread-safe: each call becomes a task of the delivery thread,
 * in the order of the calls, and none blocks. Callbacks run on that thread.
 */
public final class MqttDelivery implements AutoCloseable {
    private static final Logger LOG = Logger.getLogger(MqttDelivery.class);

    private static final long RELOAD_WAIT_SECONDS = 10;

    private final SupervisedExecutor thread = new SupervisedExecutor("sluice-mqtt");

    private final RetainedMessages retained;
    private final DeliveryLoop loop;
    private final SubscribeHandler subscribeHandler;
    private final List<Registration> registrations = new ArrayList<>();

    /** Loads the sessions. It must precede the start of trimming, of the mirrors and of the release of delayed messages. */
    public MqttDelivery(
            Store store, LiveSettings settings, Subscriptions subscriptions, Tables tables, MqttCounters counters) {
        Routing routing = new Routing(store, settings);
        MessageAges ages = new MessageAges(store.clock());
        SourceLogs logs = new SourceLogs(store, routing, thread::execute);
        PageCache pages = new PageCache(store, routing);
        retained = new RetainedMessages(store, ages, routing, () -> counters.dropped(MqttCounters.Reason.EXPIRED));
        DeliveryLoop.Sources sources = new DeliveryLoop.Sources(logs, pages, ages, retained, tables);
        loop = new DeliveryLoop(store, settings, subscriptions, sources, thread, counters);
        subscribeHandler = new SubscribeHandler(store, settings, loop.index, logs, loop.tables, loop::drainTables);

        registrations.add(subscriptions.onDelete(deleted -> onDeleted(store, deleted)));
        registrations.add(store.onRelease(retained::retainReleased));
        registrations.add(store.onRepair(() -> thread.execute(pages::clear)));
        thread.call(() -> {
            loop.sessions.load(loop::wake);
            loop.openTables();
        });
        settings.onChange(next -> reconfigure(next, logs, pages));
    }

    /**
     * A start knows the topics of earlier rules only from a checkpoint, so a reload that changes them waits for one.
     */
    private void reconfigure(Settings next, SourceLogs logs, PageCache pages) {
        CompletableFuture<Boolean> saved = new CompletableFuture<>();
        thread.execute(() -> {
            if (logs.reconfigure(next)) {
                loop.checkpointer.defer(true, () -> saved.complete(true));
            } else {
                saved.complete(true);
            }
            pages.clear();
            loop.openTables();
        });
        // If the store has failed, the checkpoint follows when it works again.
        saved.completeOnTimeout(false, RELOAD_WAIT_SECONDS, TimeUnit.SECONDS).join();
    }

    /** Runs on the writer thread, so the packet ids are gone before a new session with that client id stores any. */
    private void onDeleted(Store store, Subscription deleted) {
        if (deleted.isSession()) {
            String clientId = deleted.name().substring(Subscriptions.SESSION_PREFIX.length());
            var unused = store.update(commit -> MqttInboundStore.deletePacketIds(commit, clientId));
            thread.execute(() -> loop.sessions.onDeleted(deleted));
        }
    }

    /** Returns the retained messages, which the listener writes in the commits that append them. */
    public RetainedMessages retained() {
        return retained;
    }

    /**
     * Opens or resumes a session, and closes any other connection that has it. The future fails with a {@link
     * SubscriptionException}, or with one of the store's exceptions.
     */
    public CompletableFuture<SessionConnection> connect(SessionRequest request, PacketSink transport) {
        CompletableFuture<SessionConnection> result = new CompletableFuture<>();
        thread.execute(() -> loop.sessions.connect(request, loop.outputs.newOutput(transport), result));
        return result;
    }

    /** Begins to send, once the CONNACK is out. */
    public void start(SessionConnection connection, Rights rights) {
        run(connection, session -> {
            connection.setRights(rights);
            loop.losses.report(session, StoredCursors.skipMissed(session));
            session.skipMissedQos0();
            session.memberships().stream()
                    .map(member -> Objects.requireNonNull(member.group()))
                    .filter(group -> !group.isOnline())
                    .forEach(SharedGroup::skipMissedQos0);
            connection.start();
        });
    }

    public void setRights(SessionConnection connection, Rights rights) {
        run(connection, session -> connection.setRights(rights));
    }

    /** The answer gets a reason code for each filter, once the subscriptions are as durable as the session. */
    public void subscribe(SessionConnection connection, List<SubscribeRequest> requests, Consumer<int[]> answer) {
        edit(connection, requests, request -> subscribeHandler.subscribe(connection, request), answer);
    }

    /** Like {@link #subscribe}. */
    public void unsubscribe(SessionConnection connection, List<String> filters, Consumer<int[]> answer) {
        edit(connection, filters, filter -> subscribeHandler.unsubscribe(connection.session(), filter), answer);
    }

    private <T> void edit(
            SessionConnection connection, List<T> items, ToIntFunction<T> change, Consumer<int[]> answer) {
        run(connection, session -> {
            int[] codes = items.stream().mapToInt(change).toArray();
            loop.checkpointer.markEdited(session);
            connection.output().answer(session.isDurable(), () -> answer.accept(codes));
        });
    }

    public void acknowledge(SessionConnection connection, Acks acks) {
        run(connection, session -> loop.inFlight.acknowledge(connection, acks));
    }

    /** Runs a request unless the connection has lost its session, and then looks for something to send. */
    private void run(SessionConnection connection, Consumer<ClientSession> request) {
        thread.execute(() -> {
            if (connection.isCurrent()) {
                request.accept(connection.session());
                loop.endStep();
                loop.work.addWithGroups(connection.session());
            }
        });
    }

    /** Keeps the session for this long, or ends it. */
    public void disconnected(SessionConnection connection, long expirySeconds) {
        thread.execute(() -> {
            if (connection.isCurrent()) {
                loop.sessions.disconnected(connection.session(), expirySeconds);
            }
        });
    }

    /** Saves the sessions, and stops the thread. The listener must have closed its connections. */
    @Override
    public void close() {
        try {
            thread.call(() -> loop.close().join());
        } catch (CompletionException e) {
            LOG.debug("The MQTT sessions could not be saved", e);
        }
        registrations.forEach(Registration::close);
        thread.close();
    }
}
