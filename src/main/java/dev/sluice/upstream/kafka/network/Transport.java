package dev.sluice.upstream.kafka.network;

import dev.sluice.upstream.UpstreamException;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.AbstractResponse;
import org.jspecify.annotations.Nullable;

/**
 * All that a Kafka client's decisions need of the network and the clock, so that a simulation can replace both.
 * Confined to one thread. No method blocks, and no callback runs inside a call of these methods.
 */
public interface Transport {
    /** How a request ended. */
    sealed interface Outcome {}

    /** The broker's answer. The body is null for a produce request with {@code acks=0}. */
    record Response(@Nullable AbstractResponse body) implements Outcome {}

    /** The request was not sent, because the broker supports no version that can express it. */
    record Unsupported(String reason) implements Outcome {}

    /**
     * The connection ended first. The broker may or may not have processed the request, and may still do so.
     *
     * @param closedByPeer whether the other side closed or reset the connection, as opposed to falling silent
     */
    record Disconnected(UpstreamException cause, boolean closedByPeer) implements Outcome {}

    /** Returns a monotonic time in milliseconds. */
    long now();

    /** Starts connecting, unless a connection is open or opening. */
    void connect(BrokerAddress broker);

    /** Returns whether a connection is open or opening. */
    boolean hasConnection(BrokerAddress broker);

    /** Returns whether the connection is set up, is not throttled, and has room for another request. */
    boolean canSend(BrokerAddress broker);

    /**
     * Sends a request, which {@link #canSend} must allow. Outcomes on one connection arrive in the order of the
     * requests.
     *
     * @param messageBytes the size of the records in the request, which extends its timeout
     */
    void send(BrokerAddress broker, AbstractRequest.Builder<?> request, int messageBytes, Consumer<Outcome> onOutcome);

    /**
     * Sets the listener for connections that fail while they are opening or have requests in flight. It is called after
     * the outcomes of those requests. A broker that closes an idle connection is not reported.
     */
    void onConnectionFailure(BiConsumer<BrokerAddress, UpstreamException> listener);
}
