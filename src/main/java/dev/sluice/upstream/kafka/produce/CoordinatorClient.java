package dev.sluice.upstream.kafka.produce;

import dev.sluice.message.internal.Backoff;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.UpstreamException.Scope;
import dev.sluice.upstream.kafka.client.TransactionErrors;
import dev.sluice.upstream.kafka.metadata.Lookups;
import dev.sluice.upstream.kafka.network.BrokerAddress;
import dev.sluice.upstream.kafka.network.RequestQueue;
import dev.sluice.upstream.kafka.network.Transport;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.message.FindCoordinatorResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.AbstractResponse;
import org.apache.kafka.common.requests.AddPartitionsToTxnResponse;
import org.apache.kafka.common.requests.FindCoordinatorRequest.CoordinatorType;
import org.apache.kafka.common.requests.FindCoordinatorResponse;
import org.jspecify.annotations.Nullable;

/**
 * Sends the requests of one transactional id to its coordinators. It finds them, and retries the errors that pass by
 * themselves: a coordinator that has moved or is loading, and a previous transaction that is still being completed.
 */
final class CoordinatorClient {
    /** The previous transaction usually completes within a few milliseconds, so retries start soon. */
    private static final long INITIAL_BACKOFF_MILLIS = 1;

    private static final long MAX_BACKOFF_MILLIS = 500;

    /** The first transaction in a cluster waits for the broker to create its internal topics. */
    private static final long GIVE_UP_MILLIS = 15_000;

    private final ProducerContext context;
    private final @Nullable String transactionalId;
    private final Map<CoordinatorType, BrokerAddress> coordinators = new EnumMap<>(CoordinatorType.class);
    private Consumer<UpstreamException> onGiveUp = failure -> {
        throw failure;
    };
    private @Nullable Runnable onDisconnect;
    private boolean cancelled;

    /** @param transactionalId also the name of the group; null if all requests can go to any broker */
    CoordinatorClient(ProducerContext context, @Nullable String transactionalId) {
        this.context = context;
        this.transactionalId = transactionalId;
    }

    /** Replaces the default for an error that lasts too long, which is to fail the session. */
    void onGiveUp(Consumer<UpstreamException> action) {
        onGiveUp = action;
    }

    /** Replaces the default for a request whose connection has ended, which is to send it again. */
    void onDisconnect(Runnable action) {
        onDisconnect = action;
    }

    /** Stops all requests. No callback runs after this. */
    void cancel() {
        cancelled = true;
    }

    /**
     * Sends a request until it succeeds, or fails with an error that retrying cannot fix.
     *
     * @param type the coordinator that must answer, or null for any broker
     */
    <R extends AbstractResponse> void call(
            @Nullable CoordinatorType type,
            AbstractRequest.Builder<?> request,
            Class<R> responseType,
            Consumer<R> onResponse) {
        new Call<>(type, request, responseType, onResponse).attempt(0);
    }

    /** Returns the response's most telling error, or NONE. */
    static Errors errorOf(AbstractResponse response) {
        return response.errorCounts().keySet().stream()
                .filter(error -> error != Errors.NONE && error != Errors.OPERATION_NOT_ATTEMPTED)
                .min(Comparator.comparing(CoordinatorClient::isRetriable).thenComparing(Errors::code))
                .orElse(Errors.NONE);
    }

    private static boolean isRetriable(Errors error) {
        return error == Errors.CONCURRENT_TRANSACTIONS || error.exception() instanceof RetriableException;
    }

    private final class Call<R extends AbstractResponse> {
        private final @Nullable CoordinatorType type;
        private final AbstractRequest.Builder<?> request;
        private final Class<R> responseType;
        private final Consumer<R> onResponse;
        private final Backoff backoff = new Backoff(INITIAL_BACKOFF_MILLIS, MAX_BACKOFF_MILLIS);
        private long failingSince = Long.MAX_VALUE;
        private long sentAt;

        Call(
                @Nullable CoordinatorType type,
                AbstractRequest.Builder<?> request,
                Class<R> responseType,
                Consumer<R> onResponse) {
            this.type = type;
            this.request = request;
            this.responseType = responseType;
            this.onResponse = onResponse;
        }

        void attempt(long delayMillis) {
            if (type == null || coordinators.containsKey(type)) {
                send(delayMillis, type == null ? null : coordinators.get(type), request, this::onOutcome);
                return;
            }
            send(
                    delayMillis,
                    null,
                    Lookups.findCoordinator(type, transactionalId),
                    outcome -> onCoordinator(type, outcome));
        }

        private void send(
                long delayMillis,
                @Nullable BrokerAddress broker,
                AbstractRequest.Builder<?> builder,
                Consumer<Transport.Outcome> onOutcome) {
            sentAt = context.now() + delayMillis;
            context.requests.add(delayMillis, broker, () -> cancelled ? null : builder, outcome -> {
                if (!cancelled) {
                    onOutcome.accept(outcome);
                }
            });
        }

        private void onCoordinator(CoordinatorType found, Transport.Outcome outcome) {
            FindCoordinatorResponseData.Coordinator answer =
                    Lookups.coordinatorIn(RequestQueue.response(outcome, FindCoordinatorResponse.class));
            Errors error = Errors.forCode(answer.errorCode());
            if (error == Errors.NONE) {
                coordinators.put(found, new BrokerAddress(answer.host(), answer.port()));
                attempt(0);
            } else if (isRetriable(error)) {
                retry(error.message());
            } else {
                onGiveUp.accept(TransactionErrors.translate(error, String.valueOf(transactionalId)));
            }
        }

        private void onOutcome(Transport.Outcome outcome) {
            R response = RequestQueue.response(outcome, responseType);
            Errors error = response == null ? Errors.NETWORK_EXCEPTION : errorOf(response);
            // A missing partition is its topic's problem, and must not hold up the transaction's other topics.
            boolean missingPartition =
                    error == Errors.UNKNOWN_TOPIC_OR_PARTITION && response instanceof AddPartitionsToTxnResponse;
            if (response != null && (missingPartition || !isRetriable(error))) {
                onResponse.accept(response);
                return;
            }
            if (type != null
                    && (response == null
                            || error == Errors.NOT_COORDINATOR
                            || error == Errors.COORDINATOR_NOT_AVAILABLE)) {
                coordinators.remove(type);
            }
            if (response == null && onDisconnect != null) {
                onDisconnect.run();
            } else {
                retry(
                        outcome instanceof Transport.Disconnected disconnected
                                ? disconnected.cause().reason()
                                : error.message());
            }
        }

        private void retry(String reason) {
            failingSince = Math.min(failingSince, context.now());
            if (context.now() - failingSince < GIVE_UP_MILLIS) {
                // The time that the failed attempt took counts towards the pause.
                attempt(Math.max(0, sentAt + backoff.nextDelayMillis() - context.now()));
            } else {
                onGiveUp.accept(new UpstreamException(
                        Scope.LINK, "the cluster cannot serve the request " + request.apiKey().name + ": " + reason));
            }
        }
    }
}
