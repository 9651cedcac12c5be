package dev.sluice.upstream.kafka.network;

import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.kafka.network.Transport.Outcome;
import java.net.InetAddress;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.protocol.ApiKeys;
import org.jspecify.annotations.Nullable;

/** One attempt to connect to a broker, until that connection ends. */
final class Connection {
    record Request(ApiKeys api, long sentAt, int messageBytes, long bytesAhead, Consumer<Outcome> onOutcome) {}

    final BrokerAddress broker;
    final Node node;
    final ConnectionProgress progress;
    final Map<Integer, Request> requests = new LinkedHashMap<>();

    /** The address in use, followed by the host's addresses that have not been tried yet. */
    List<InetAddress> addresses = List.of();

    /** Why the host's first address has failed, if this is a later one. */
    @Nullable
    UpstreamException firstFailure;

    /** While there is no socket: the wait for a name, a token or a probe, which completes with what to do next. */
    @Nullable
    CompletableFuture<Runnable> awaited;

    /** The token of the latest login. */
    @Nullable
    String token;

    boolean established;
    boolean answered;

    Connection(BrokerAddress broker, Node node, ConnectionProgress progress) {
        this.broker = broker;
        this.node = node;
        this.progress = progress;
    }

    boolean hasMessagesInFlight() {
        return requests.values().stream().anyMatch(request -> request.messageBytes > 0);
    }

    /** Returns whether the oldest unanswered request is for metadata. */
    boolean awaitsMetadata() {
        return requests.values().stream().limit(1).anyMatch(request -> request.api == ApiKeys.METADATA);
    }
}
