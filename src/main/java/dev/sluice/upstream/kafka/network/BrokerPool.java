package dev.sluice.upstream.kafka.network;

import dev.sluice.message.internal.Backoff;
import dev.sluice.upstream.UpstreamException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.random.RandomGenerator;
import org.apache.kafka.common.requests.AbstractRequest;
import org.jspecify.annotations.Nullable;

/**
 * Decides which broker to connect to and when, and whether the cluster as a whole is unreachable. It starts with the
 * bootstrap servers, and uses the advertised brokers once they are known.
 */
public final class BrokerPool {
    private static final long INITIAL_BACKOFF_MILLIS = 50;
    private static final long MAX_BACKOFF_MILLIS = 1_000;

    /** A broker whose last connection failed. */
    private static final class Failure {
        final Backoff backoff = new Backoff(INITIAL_BACKOFF_MILLIS, MAX_BACKOFF_MILLIS);
        long retryAt;
    }

    private final Transport transport;
    private final RandomGenerator random;
    private final Map<BrokerAddress, Failure> failures = new HashMap<>();

    /** The brokers that have failed since the last response from any broker. */
    private final Set<BrokerAddress> failedInARow = new HashSet<>();

    private List<BrokerAddress> candidates;
    private BiConsumer<BrokerAddress, UpstreamException> failureListener = (broker, cause) -> {};
    private @Nullable UpstreamException clusterFailure;
    private long wakeAt = Long.MAX_VALUE;
    private long requestCount;

    public BrokerPool(Transport transport, List<BrokerAddress> bootstrapServers, RandomGenerator random) {
        this.transport = transport;
        this.random = random;
        this.candidates = shuffled(bootstrapServers);
        transport.onConnectionFailure(this::failed);
    }

    /** Sets the listener for the failure of one broker's connection. */
    public void onBrokerFailure(BiConsumer<BrokerAddress, UpstreamException> listener) {
        failureListener = listener;
    }

    /** Replaces the candidates with the brokers that a metadata response names. */
    public void setAdvertised(Collection<BrokerAddress> brokers) {
        if (!brokers.isEmpty() && !Set.copyOf(brokers).equals(Set.copyOf(candidates))) {
            candidates = shuffled(brokers);
        }
    }

    /** Returns whether a request can be sent to the broker now. If not, connects as soon as the back-off allows. */
    public boolean ready(BrokerAddress broker) {
        if (transport.canSend(broker)) {
            return true;
        }
        Failure failure = failures.get(broker);
        if (failure == null || failure.retryAt <= transport.now()) {
            transport.connect(broker);
        } else {
            wakeAt = Math.min(wakeAt, failure.retryAt);
        }
        return false;
    }

    /**
     * Returns a broker that can take a request now, for requests that any broker answers. Connects if there is none.
     */
    public @Nullable BrokerAddress anyReady() {
        boolean waiting = false;
        for (BrokerAddress broker : candidates) {
            if (transport.canSend(broker)) {
                return broker;
            }
            waiting |= transport.hasConnection(broker) && !failures.containsKey(broker);
        }
        if (!failedInARow.isEmpty()) {
            // Trying the others one at a time would take a timeout each to find out that the link is down.
            candidates.forEach(this::ready);
        } else if (!waiting) {
            ready(candidates.stream()
                    .min(Comparator.comparing(failures::containsKey))
                    .orElseThrow());
        }
        return null;
    }

    /** Sends a request to a broker for which {@link #ready} or {@link #anyReady} has just allowed it. */
    public void send(
            BrokerAddress broker,
            AbstractRequest.Builder<?> request,
            int messageBytes,
            Consumer<Transport.Outcome> onOutcome) {
        requestCount++;
        transport.send(broker, request, messageBytes, outcome -> {
            if (outcome instanceof Transport.Response) {
                failures.remove(broker);
                failedInARow.clear();
                clusterFailure = null;
            }
            onOutcome.accept(outcome);
        });
    }

    public long requestCount() {
        return requestCount;
    }

    /** Returns the latest cause once every candidate has failed with no response in between, and null until then. */
    public @Nullable UpstreamException clusterFailure() {
        return clusterFailure;
    }

    /** Takes back {@link #clusterFailure}, for a caller that knows its own request to have caused the last failure. */
    public void forgive(BrokerAddress broker) {
        failedInARow.remove(broker);
        clusterFailure = null;
    }

    /** Returns when a back-off ends that has delayed a connection since the last call, or {@link Long#MAX_VALUE}. */
    public long takeWakeAt() {
        long at = wakeAt;
        wakeAt = Long.MAX_VALUE;
        return at;
    }

    private void failed(BrokerAddress broker, UpstreamException cause) {
        Failure failure = failures.computeIfAbsent(broker, unused -> new Failure());
        failure.retryAt = transport.now() + failure.backoff.nextDelayMillis(random);
        failedInARow.add(broker);
        if (failedInARow.containsAll(candidates)) {
            clusterFailure = cause;
        }
        failureListener.accept(broker, cause);
    }

    /** A fleet of agents should not all ask the same broker. */
    private List<BrokerAddress> shuffled(Collection<BrokerAddress> brokers) {
        List<BrokerAddress> list = new ArrayList<>(brokers);
        Collections.rotate(list, random.nextInt(list.size()));
        return list;
    }
}
