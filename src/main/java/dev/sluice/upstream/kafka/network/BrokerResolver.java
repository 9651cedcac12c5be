package dev.sluice.upstream.kafka.network;

import dev.sluice.runtime.HostLookup;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.UpstreamException.Scope;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** Finds a broker's IP addresses, and the order in which to try them. */
final class BrokerResolver {
    /** For each broker, the last address that took a connection and gave no answer. It is tried last. */
    private final Map<BrokerAddress, InetAddress> silentAddresses = new ConcurrentHashMap<>();

    /** The result may complete on another thread. */
    CompletableFuture<List<InetAddress>> resolve(BrokerAddress broker) {
        return HostLookup.resolve(broker.host())
                .exceptionally(error -> {
                    throw new UpstreamException(Scope.LINK, "the name " + broker.host() + " cannot be resolved");
                })
                .thenApply(found -> {
                    List<InetAddress> ordered = new ArrayList<>(found);
                    Collections.rotate(ordered, -1 - found.indexOf(silentAddresses.get(broker)));
                    return ordered;
                });
    }

    void markSilent(BrokerAddress broker, InetAddress address) {
        silentAddresses.put(broker, address);
    }
}
