package dev.sluice.pulsar;

import dev.sluice.forward.Fault;
import dev.sluice.forward.Session;
import dev.sluice.forward.Uplink;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.PulsarClient;
import org.apache.pulsar.client.api.PulsarClientException.ProducerBusyException;

/** The producers of one name on one topic, made as their partitions are first needed. */
final class Producers {
    /** A producer, and the highest sequence id that the broker had from its name when it connected. */
    record Open(Producer<byte[]> producer, long mark) {}

    private static final int BUSY_TRIES = 10;
    private static final long BUSY_PAUSE_MILLIS = 100;

    private final Session session;
    private final Uplink uplink;
    private final PulsarClient client;
    private final String topic;
    private final Route route;
    private final long run;
    private final Map<Integer, CompletableFuture<Open>> byPartition = new HashMap<>();

    Producers(Session session, Uplink uplink, PulsarClient client, String topic, Route route, long run) {
        this.session = session;
        this.uplink = uplink;
        this.client = client;
        this.topic = topic;
        this.route = route;
        this.run = run;
    }

    boolean serve(Route other, long otherRun) {
        return route.equals(other) && run == otherRun;
    }

    CompletableFuture<Void> open(Collection<Integer> partitions) {
        return CompletableFuture.allOf(partitions.stream()
                .map(partition -> byPartition.computeIfAbsent(partition, unused -> create(partition, BUSY_TRIES)))
                .toArray(CompletableFuture<?>[]::new));
    }

    Open get(int partition) {
        return Objects.requireNonNull(byPartition.get(partition)).join();
    }

    /** Waits for all that they have sent, so that the next name's messages cannot overtake it. */
    CompletableFuture<Void> close() {
        return CompletableFuture.allOf(byPartition.values().stream()
                .map(open -> open.join().producer)
                .map(producer -> producer.flushAsync().thenCompose(flushed -> producer.closeAsync()))
                .toArray(CompletableFuture<?>[]::new));
    }

    /** The name is busy until the broker has noticed that the last connection is gone. */
    private CompletableFuture<Open> create(int partition, int triesLeft) {
        return ClientSettings.producer(client, uplink.settings())
                .topic(route.partitionName(topic, partition))
                .producerName(
                        route.producerName(uplink.agentName(), uplink.settings().name(), run))
                .createAsync()
                .thenApply(producer -> new Open(producer, producer.getLastSequenceId()))
                .exceptionallyCompose(error -> triesLeft > 1
                                && Fault.causes(error).anyMatch(ProducerBusyException.class::isInstance)
                        ? session.later(BUSY_PAUSE_MILLIS).thenCompose(unused -> create(partition, triesLeft - 1))
                        : CompletableFuture.failedFuture(error));
    }
}
