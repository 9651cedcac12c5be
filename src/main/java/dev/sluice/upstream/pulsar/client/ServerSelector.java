package dev.sluice.upstream.pulsar.client;

import dev.sluice.upstream.UpstreamException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.pulsar.common.naming.TopicName;

/**
 * Finds one of a cluster's servers that lets the agent in, and keeps to it until it fails. The stock client would send
 * each lookup to the next server in turn, so that one bad server would fail some of them. Confined to the I/O thread.
 */
final class ServerSelector {
    /** Connects through one of the configured servers. */
    interface Connector {
        /** Completes with a broker to which there is a connection, at once if there is one already. */
        CompletableFuture<InetSocketAddress> connect(InetSocketAddress server, TopicName topic);
    }

    private final List<InetSocketAddress> servers;
    private final Connector connector;
    private final Executor ioThread;

    /** Starts at random, because a fleet of agents should not all ask the same server. */
    private int selected;

    ServerSelector(List<InetSocketAddress> servers, Connector connector, Executor ioThread) {
        this.servers = servers;
        this.connector = connector;
        this.ioThread = ioThread;
        this.selected = ThreadLocalRandom.current().nextInt(servers.size());
    }

    /** Completes with a broker to which there is a connection, or fails once all servers have failed. */
    CompletableFuture<InetSocketAddress> select(TopicName topic) {
        return tryFrom(selected, servers.size(), topic);
    }

    private CompletableFuture<InetSocketAddress> tryFrom(int index, int untried, TopicName topic) {
        return connector
                .connect(servers.get(index), topic)
                .thenApplyAsync(
                        broker -> {
                            selected = index;
                            return broker;
                        },
                        ioThread)
                .exceptionallyComposeAsync(
                        error -> untried > 1 && PulsarErrors.translate(error).scope() != UpstreamException.Scope.TOPIC
                                ? tryFrom((index + 1) % servers.size(), untried - 1, topic)
                                : CompletableFuture.failedFuture(error),
                        ioThread);
    }
}
