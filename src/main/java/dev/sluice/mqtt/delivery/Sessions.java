package dev.sluice.mqtt.delivery;

import dev.sluice.message.internal.text.Text;
import dev.sluice.mqtt.MqttCounters;
import dev.sluice.mqtt.client.Output;
import dev.sluice.mqtt.client.ReasonCode;
import dev.sluice.mqtt.client.SessionRequest;
import dev.sluice.mqtt.session.ClientSession;
import dev.sluice.mqtt.session.InFlight;
import dev.sluice.mqtt.session.Origin;
import dev.sluice.mqtt.session.SessionConnection;
import dev.sluice.mqtt.session.SessionReader;
import dev.sluice.mqtt.session.SharedGroup;
import dev.sluice.mqtt.session.SubscriberIndex;
import dev.sluice.mqtt.source.SourceLog;
import dev.sluice.mqtt.source.SourceLogs;
import dev.sluice.store.Store;
import dev.sluice.store.state.MqttInboundStore;
import dev.sluice.subscription.Subscription;
import dev.sluice.subscription.SubscriptionException;
import dev.sluice.subscription.Subscriptions;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Loads, opens, resumes and ends sessions. One that outlasts its connection is stored as a {@link Subscription}. */
final class Sessions {
    private final Store store;
    private final Subscriptions subscriptions;
    private final SourceLogs logs;
    private final SubscriberIndex index;
    private final Checkpointer checkpointer;
    private final WorkQueue work;
    private final Executor thread;
    private final MqttCounters counters;
    private final Map<String, ClientSession> byClientId = new HashMap<>();

    /** For each client id whose subscription is being created or deleted, when that is over. */
    private final Map<String, CompletableFuture<?>> pending = new HashMap<>();

    Sessions(
            Store store,
            Subscriptions subscriptions,
            SourceLogs logs,
            SubscriberIndex index,
            Checkpointer checkpointer,
            WorkQueue work,
            Executor thread,
            MqttCounters counters) {
        this.store = store;
        this.subscriptions = subscriptions;
        this.logs = logs;
        this.index = index;
        this.checkpointer = checkpointer;
        this.work = work;
        this.thread = thread;
        this.counters = counters;
    }

    Collection<ClientSession> all() {
        return byClientId.values();
    }

    /** Loads the stored sessions, and starts to follow the logs. */
    void load(Runnable onAppend) {
        Map<Subscription, byte[]> states = store.retryAfterRepair(() -> subscriptions.all().stream()
                .filter(Subscription::isSession)
                .collect(Collectors.toMap(stored -> stored, Subscription::state)));
        logs.start(
                states.keySet().stream()
                        .flatMap(stored -> stored.cursors().keySet().stream())
                        .collect(Collectors.toSet()),
                onAppend,
                this::onTruncated);
        states.forEach((stored, state) -> {
            ClientSession session = add(clientIdOf(stored), stored);
            if (state.length > 0) {
                SessionReader.restore(session, state, index, logs::find);
            }
        });
    }

    /** A repair has lost the end of the log, and new messages will take those positions. */
    private void onTruncated(SourceLog log) {
        for (ClientSession session : byClientId.values()) {
            session.truncate(log);
            checkpointer.markEdited(session);
        }
    }

    private static String clientIdOf(Subscription stored) {
        return stored.name().substring(Subscriptions.SESSION_PREFIX.length());
    }

    private ClientSession add(String clientId, @Nullable Subscription stored) {
        ClientSession session = new ClientSession(clientId, stored, index.memory());
        byClientId.put(clientId, session);
        checkpointer.countStoredSessions(stored == null ? 0 : 1);
        return session;
    }

    /** Completes the result with the client's connection, or with the reason why it is refused. */
    void connect(SessionRequest request, Output output, CompletableFuture<SessionConnection> result) {
        String clientId = request.clientId();
        CompletableFuture<?> earlier = pending.get(clientId);
        if (earlier != null) {
            var unused = earlier.whenCompleteAsync((done, error) -> connect(request, output, result), thread);
            return;
        }
        ClientSession existing = byClientId.get(clientId);
        Subscription stored = existing == null ? null : existing.stored();
        if (stored != null && !stored.isUsableBy(request.owner())) {
            result.completeExceptionally(new SubscriptionException(
                    SubscriptionException.Reason.FORBIDDEN,
                    "the session of client id " + Text.quote(clientId) + " belongs to another client"));
        } else if (existing != null && stored != null && !request.cleanStart() && !hasExpired(existing, stored)) {
            result.complete(attach(existing, request, output, true));
        } else if (existing != null && stored != null) {
            detach(existing, ReasonCode.SESSION_TAKEN_OVER, "another connection has this client id");
            afterWrite(clientId, delete(stored), result, done -> {
                end(existing);
                connect(request, output, result);
            });
        } else {
            open(existing, request, output, result);
        }
    }

    private static boolean hasExpired(ClientSession session, Subscription stored) {
        return stored.isDeleted()
                || (session.connection == null && stored.expiresInMillis().orElse(1) == 0);
    }

    private void open(
            @Nullable ClientSession replaced,
            SessionRequest request,
            Output output,
            CompletableFuture<SessionConnection> result) {
        if (replaced != null) {
            detach(replaced, ReasonCode.SESSION_TAKEN_OVER, "another connection has this client id");
            end(replaced);
        }
        String clientId = request.clientId();
        if (request.expirySeconds() == 0) {
            result.complete(attach(add(clientId, null), request, output, false));
        } else {
            // An earlier session may have ended while the listener was off, or just before a crash.
            var unused = store.update(commit -> MqttInboundStore.deletePacketIds(commit, clientId));
            afterWrite(
                    clientId,
                    subscriptions.openSession(clientId, request.owner()),
                    result,
                    stored -> result.complete(attach(add(clientId, stored), request, output, false)));
        }
    }

    /** Goes on once the write is synced. Other connections with this client id wait until then. */
    private <T> void afterWrite(
            String clientId, CompletableFuture<T> write, CompletableFuture<?> result, Consumer<T> next) {
        CompletableFuture<Boolean> over = new CompletableFuture<>();
        pending.put(clientId, over);
        var unused = write.whenComplete((value, error) -> thread.execute(() -> {
            pending.remove(clientId);
            if (error == null) {
                next.accept(value);
            } else {
                result.completeExceptionally(error);
            }
            over.complete(true);
        }));
    }

    /** A subscription that has expired meanwhile is gone as well. */
    private static CompletableFuture<Boolean> delete(Subscription stored) {
        return stored.delete().handle((done, error) -> {
            if (error != null && !stored.isDeleted()) {
                throw new CompletionException(error);
            }
            return true;
        });
    }

    private SessionConnection attach(ClientSession session, SessionRequest request, Output output, boolean isPresent) {
        detach(session, ReasonCode.SESSION_TAKEN_OVER, "another connection has this client id");
        SessionConnection connection = new SessionConnection(session, request, isPresent, output);
        session.connection = connection;
        output.onRoom(() -> work.addWithGroups(session));
        Subscription stored = session.stored();
        if (stored != null) {
            session.attachment = stored.attach(false, () -> {});

            setExpiry(session, request.expirySeconds());
        }
        session.inFlight().rewind();
        return connection;
    }

    private void setExpiry(ClientSession session, long seconds) {
        if (session.expirySeconds != seconds) {
            session.expirySeconds = seconds;
            checkpointer.markEdited(session);
            checkpointer.saveSoon();
        }
    }

    /** Takes the session from its connection, if it has one, and closes that. */
    private static void detach(ClientSession session, int reasonCode, String reason) {
        SessionConnection connection = session.connection;
        if (connection != null) {
            connection.output().disconnect(reasonCode, reason);
            detach(session);
        }
    }

    private static void detach(ClientSession session) {
        session.connection = null;
        session.attachment.close();
        session.attachment = () -> {};
    }

    void disconnected(ClientSession session, long expirySeconds) {
        detach(session);
        Subscription stored = session.stored();
        if (stored == null) {
            end(session);
            return;
        }
        setExpiry(session, expirySeconds);
        if (expirySeconds == 0) {
            // If the store fails, the subscription expires once it works again.
            afterWrite(session.clientId(), delete(stored), new CompletableFuture<>(), done -> end(session));
        }
    }

    /** Ends the session of a subscription that has expired, or that a user has deleted. */
    void onDeleted(Subscription stored) {
        ClientSession session = byClientId.get(clientIdOf(stored));
        if (session != null && stored.equals(session.stored())) {
            detach(session, ReasonCode.ADMINISTRATIVE_ACTION, "its session has been deleted");
            end(session);
        }
    }

    private void end(ClientSession session) {
        if (session.isEnded) {
            return;
        }
        session.isEnded = true;
        if (session.isDurable()) {
            counters.dropped(MqttCounters.Reason.SESSION_ENDED, session.maxUndelivered());
        }
        byClientId.remove(session.clientId(), session);
        checkpointer.countStoredSessions(session.isDurable() ? -1 : 0);
        index.removeAll(session);
        returnSharedMessages(session.inFlight());
        session.discardQueue();
        checkpointer.markChanged(session);
    }

    /** A message of QoS 2 may have reached this member, and so must not go to another. */
    private void returnSharedMessages(InFlight inFlight) {
        for (long sequence = inFlight.first(); sequence < inFlight.end(); sequence++) {
            if (inFlight.state(sequence) == InFlight.State.PUBACK
                    && inFlight.origin(sequence) instanceof Origin.Log origin
                    && origin.group() != null
                    && !origin.group().members().isEmpty()) {
                origin.group().returned().add(new SharedGroup.Returned(origin.log(), inFlight.position(sequence)));
                checkpointer.markChanged(origin.group());
                work.add(origin.group());
            }
        }
    }
}
