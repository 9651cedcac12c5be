package dev.sluice.upstream.pulsar.client;

import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Function;

/**
 * Finds one of a cluster's servers that lets the agent in, and keeps to it until it fails. The stock client would send
 * each lookup to the next server in turn, so that one bad server would fail some of them. Confined to the I/O thread.
 */
final class ServerSelector {
    private final List<InetSocketAddress> servers;
    private final Function<InetSocketAddress, CompletableFuture<?>> connect;
    private final Executor ioThread;

    /** Starts at random, because a fleet of agents should not all ask the same server. */
    private int selected;

    /** @param connect completes once there is a connection to a server, at once if there is one already */
    ServerSelector(
            List<InetSocketAddress> servers,
            Function<InetSocketAddress, CompletableFuture<?>> connect,
            Executor ioThread) {
        this.servers = servers;
        this.connect = connect;
        this.ioThread = ioThread;
        this.selected = ThreadLocalRandom.current().nextInt(servers.size());
    }

    /** Completes with a server to which there is a connection, or fails once all have failed. */
    CompletableFuture<InetSocketAddress> select() {
        return tryFrom(selected, servers.size());
    }

    private CompletableFuture<InetSocketAddress> tryFrom(int index, int untried) {
        return connect.apply(servers.get(index))
                .thenApplyAsync(
                        connected -> {
                            selected = index;
                            return servers.get(index);
                        },
                        ioThread)
                .exceptionallyComposeAsync(
                        error -> untried > 1
                                ? tryFrom((index + 1) % servers.size(), untried - 1)
                                : CompletableFuture.failedFuture(error),
                        ioThread);
    }
}
