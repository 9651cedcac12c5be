package dev.sluice.upstream.pulsar.client;

import dev.sluice.config.ClusterSettings;
import dev.sluice.upstream.UpstreamException;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.pulsar.client.api.PulsarClientException;
import org.apache.pulsar.client.impl.LookupService;
import org.apache.pulsar.client.impl.PulsarClientImpl;
import org.apache.pulsar.common.naming.TopicName;
import org.jspecify.annotations.Nullable;

/** Decides which server gets a lookup: a configured one that works, or the cluster to which the topic has migrated. */
final class LookupRouter {
    private final ClusterSettings cluster;
    private final ServerSelector servers;
    private final Supplier<PulsarClientImpl> stock;
    private final Executor loop;

    /** Not saved, because the old cluster names the new one to each producer. */
    private final Map<String, String> migratedUrls = new HashMap<>();

    LookupRouter(ClusterSettings cluster, ServerSelector servers, Supplier<PulsarClientImpl> stock, Executor loop) {
        this.cluster = cluster;
        this.servers = servers;
        this.stock = stock;
        this.loop = loop;
    }

    void onMigrated(TopicName topic, String serviceUrl) {
        migratedUrls.put(topic.getPartitionedTopicName(), serviceUrl);
    }

    /** Makes a request at the cluster that now stores the topic. */
    <T> CompletableFuture<T> atClusterOf(TopicName topic, Function<LookupService, CompletableFuture<T>> request) {
        return at(migratedUrls.get(topic.getPartitionedTopicName()), topic, request);
    }

    /** Makes a request at the cluster with this service URL or, if that is null, at the configured cluster. */
    <T> CompletableFuture<T> at(
            @Nullable String url, TopicName topic, Function<LookupService, CompletableFuture<T>> request) {
        return url == null
                ? atAnyServer(topic, request, cluster.serverAddresses().size())
                : CompletableFuture.completedFuture(url)
                        .thenCompose(target -> request.apply(stock.get().getLookup(target)))
                        .thenApplyAsync(result -> result, loop);
    }

    /**
     * Makes a request at a configured server that lets the agent in, and repeats it if that server is lost meanwhile.
     * Also moves the result from the client's lookup thread to the I/O thread.
     */
    private <T> CompletableFuture<T> atAnyServer(
            TopicName topic, Function<LookupService, CompletableFuture<T>> request, int attempts) {
        return servers.select(topic)
                .thenCompose(server -> request.apply(lookupAt(server))
                        .thenApplyAsync(result -> result, loop)
                        .exceptionallyComposeAsync(
                                error -> attempts > 1
                                                && PulsarErrors.translate(error).scope() == UpstreamException.Scope.LINK
                                        ? atAnyServer(topic, request, attempts - 1)
                                        : CompletableFuture.failedFuture(error),
                                loop));
    }

    private LookupService lookupAt(InetSocketAddress server) {
        String url = PulsarClientConfig.brokerScheme(cluster) + server.getHostString() + ":" + server.getPort();
        LookupService lookup = stock.get().getLookup();
        try {
            if (!url.equals(lookup.getServiceUrl())) {
                lookup.updateServiceUrl(url);
            }
        } catch (PulsarClientException e) {
            throw PulsarErrors.translate(e);
        }
        return lookup;
    }
}
