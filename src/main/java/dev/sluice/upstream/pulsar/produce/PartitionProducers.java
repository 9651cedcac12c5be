package dev.sluice.upstream.pulsar.produce;

import dev.sluice.runtime.Throwables;
import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.ProducerSession;
import dev.sluice.upstream.pulsar.client.PulsarClientConfig;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.PulsarClient;
import org.apache.pulsar.client.api.PulsarClientException.ProducerBusyException;

/** The producers that share one name on one topic. Each is created when its partition is first needed. */
final class PartitionProducers {
    /** A producer, and the highest sequence id that the broker had stored under its name when it connected. */
    record ConnectedProducer(Producer<byte[]> producer, long lastSequenceId) {}

    private static final int BUSY_TRIES = 10;
    private static final long BUSY_PAUSE_MILLIS = 100;

    private final ProducerSession session;
    private final ClusterContext context;
    private final PulsarClient client;
    private final String topic;
    private final Route route;
    private final long runId;
    private final Map<Integer, CompletableFuture<ConnectedProducer>> byPartition = new HashMap<>();

    PartitionProducers(
            ProducerSession session,
            ClusterContext context,
            PulsarClient client,
            String topic,
            Route route,
            long runId) {
        this.session = session;
        this.context = context;
        this.client = client;
        this.topic = topic;
        this.route = route;
        this.runId = runId;
    }

    boolean matches(Route other, long otherRunId) {
        return route.equals(other) && runId == otherRunId;
    }

    CompletableFuture<Void> open(Collection<Integer> partitions) {
        return CompletableFuture.allOf(partitions.stream()
                .map(partition -> byPartition.computeIfAbsent(partition, unused -> create(partition, BUSY_TRIES)))
                .toArray(CompletableFuture<?>[]::new));
    }

    ConnectedProducer get(int partition) {
        return Objects.requireNonNull(byPartition.get(partition)).join();
    }

    /**
     * Waits for all outstanding acks before closing, so that messages under the next producer name cannot overtake
     * them.
     */
    CompletableFuture<Void> close() {
        return CompletableFuture.allOf(byPartition.values().stream()
                .map(open -> open.join().producer)
                .map(producer -> producer.flushAsync().thenCompose(flushed -> producer.closeAsync()))
                .toArray(CompletableFuture<?>[]::new));
    }

    /** Retries, because the name is busy until the broker notices that the previous connection is gone. */
    private CompletableFuture<ConnectedProducer> create(int partition, int triesLeft) {
        return PulsarClientConfig.producer(client, context.settings())
                .topic(route.partitionName(topic, partition))
                .producerName(route.producerName(
                        context.agentName(), context.settings().name(), runId))
                .createAsync()
                .thenApply(producer -> new ConnectedProducer(producer, producer.getLastSequenceId()))
                .exceptionallyCompose(error -> triesLeft > 1
                                && Throwables.causes(error).anyMatch(ProducerBusyException.class::isInstance)
                        ? session.delay(BUSY_PAUSE_MILLIS).thenCompose(unused -> create(partition, triesLeft - 1))
                        : CompletableFuture.failedFuture(error));
    }
}
