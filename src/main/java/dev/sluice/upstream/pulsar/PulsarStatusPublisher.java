package dev.sluice.upstream.pulsar;

import dev.sluice.config.ClusterSettings;
import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.StatusPublisher;
import dev.sluice.upstream.pulsar.client.PulsarClientConfig;
import dev.sluice.upstream.pulsar.client.PulsarConnection;
import dev.sluice.upstream.pulsar.client.PulsarErrors;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.pulsar.client.api.Producer;

/**
 * Publishes status reports. The broker assigns a new producer name each time, so that de-duplication cannot drop
 * reports because of an old sequence id.
 */
final class PulsarStatusPublisher implements StatusPublisher {
    private final ClusterContext context;
    private final PulsarConnection connection;
    private final CompletableFuture<Producer<byte[]>> producer;

    PulsarStatusPublisher(ClusterContext context) {
        this.context = context;
        ClusterSettings cluster = context.settings();
        try {
            connection = new PulsarConnection(cluster, bytes -> {});
        } catch (IOException e) {
            throw PulsarErrors.translate(e);
        }
        try {
            producer = PulsarClientConfig.producer(connection.client, cluster)
                    .topic(cluster.upstreamTopic(ClusterSettings.STATUS))
                    .enableBatching(false)
                    .enableLazyStartPartitionedProducers(true)
                    .createAsync();
        } catch (RuntimeException e) {
            connection.close();
            throw e;
        }
    }

    @Override
    public void publish(byte[] report) throws InterruptedException, TimeoutException {
        // Do not chain these futures: a send waits for its partition's producer, which would deadlock on the client's
        // own thread.
        await(producer);
        await(producer.join()
                .newMessage()
                .key(context.agentName())
                .value(report)
                .sendAsync());
    }

    private void await(CompletableFuture<?> step) throws InterruptedException, TimeoutException {
        try {
            CompletableFuture.anyOf(connection.tlsFailure, step)
                    .get(context.settings().requestTimeoutMillis(), TimeUnit.MILLISECONDS);
        } catch (ExecutionException e) {
            throw PulsarErrors.translate(e);
        }
    }

    @Override
    public void close() {
        connection.close();
    }
}
