package dev.sluice.upstream.kafka.network;

import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.kafka.network.Transport.Outcome;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.AbstractResponse;
import org.jspecify.annotations.Nullable;

/** The requests other than produce requests, which wait here for their time and for a connection. */
public final class RequestQueue {
    private record Call(
            long notBefore,
            @Nullable BrokerAddress broker,
            Supplier<AbstractRequest.@Nullable Builder<?>> request,
            Consumer<Outcome> onOutcome) {}

    private final Transport transport;
    private final BrokerPool brokers;
    private final List<Call> calls = new ArrayList<>();

    public RequestQueue(Transport transport, BrokerPool brokers) {
        this.transport = transport;
        this.brokers = brokers;
    }

    /**
     * Queues a request.
     *
     * @param broker null if any broker can answer
     * @param request called when the request can be sent; it returns null if the request is no longer wanted
     */
    public void add(
            long delayMillis,
            @Nullable BrokerAddress broker,
            Supplier<AbstractRequest.@Nullable Builder<?>> request,
            Consumer<Outcome> onOutcome) {
        calls.add(new Call(transport.now() + delayMillis, broker, request, onOutcome));
    }

    /** Sends what can be sent, and returns when the next delayed request is due. */
    public long sendDue() {
        long wakeAt = Long.MAX_VALUE;
        for (Iterator<Call> waiting = calls.iterator(); waiting.hasNext(); ) {
            Call call = waiting.next();
            if (call.notBefore > transport.now()) {
                wakeAt = Math.min(wakeAt, call.notBefore);
                continue;
            }
            BrokerAddress broker =
                    call.broker == null ? brokers.anyReady() : brokers.ready(call.broker) ? call.broker : null;
            if (broker != null) {
                waiting.remove();
                AbstractRequest.Builder<?> request = call.request.get();
                if (request != null) {
                    brokers.send(broker, request, 0, call.onOutcome);
                }
            }
        }
        return wakeAt;
    }

    /** Fails the requests that wait for a broker whose connection has failed. */
    public void brokerFailed(BrokerAddress broker, UpstreamException cause) {
        List<Call> failed =
                calls.stream().filter(call -> broker.equals(call.broker)).toList();
        calls.removeIf(call -> broker.equals(call.broker));
        failed.forEach(call -> call.onOutcome.accept(new Transport.Disconnected(cause, false)));
    }

    /**
     * Returns the response, or null if the connection ended first.
     *
     * @throws UpstreamException if the broker does not support the request
     */
    public static <R extends AbstractResponse> @Nullable R response(Outcome outcome, Class<R> type) {
        if (outcome instanceof Transport.Unsupported unsupported) {
            throw new UpstreamException(
                    UpstreamException.Scope.CLUSTER,
                    "the broker lacks something that this cluster's settings need: " + unsupported.reason());
        }
        return outcome instanceof Transport.Response response ? type.cast(response.body()) : null;
    }
}
