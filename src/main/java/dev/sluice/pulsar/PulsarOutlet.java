package dev.sluice.pulsar;

import dev.sluice.config.ClusterSettings;
import dev.sluice.forward.Outlet;
import dev.sluice.forward.Uplink;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.pulsar.client.api.Producer;

/** A producer that the broker names, afresh each time, so that no old mark can de-duplicate its reports away. */
public final class PulsarOutlet implements Outlet {
    private final Uplink uplink;
    private final Connection connection;
    private final CompletableFuture<Producer<byte[]>> producer;

    public PulsarOutlet(Uplink uplink) {
        this.uplink = uplink;
        ClusterSettings cluster = uplink.settings();
        try {
            connection = new Connection(cluster, bytes -> {});
        } catch (IOException e) {
            throw Faults.explain(e);
        }
        try {
            producer = ClientSettings.producer(connection.client, cluster)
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
        // Not chained: a send waits for its partition's producer, and on the client's own thread would do so for ever.
        await(producer);
        await(producer.join().newMessage().key(uplink.agentName()).value(report).sendAsync());
    }

    private void await(CompletableFuture<?> step) throws InterruptedException, TimeoutException {
        try {
            CompletableFuture.anyOf(connection.tlsFailure, step)
                    .get(uplink.settings().requestTimeoutMillis(), TimeUnit.MILLISECONDS);
        } catch (ExecutionException e) {
            throw Faults.explain(e);
        }
    }

    @Override
    public void close() {
        connection.close();
    }
}
