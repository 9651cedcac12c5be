package dev.sluice.pulsar;

import dev.sluice.forward.Uplink;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.PulsarClient;

/** The producers of one name on one topic, made as their partitions are first needed. */
final class Producers {
    /** A producer, and the highest sequence id that the broker had from its name when it connected. */
    record Open(Producer<byte[]> producer, long mark) {}

    private final Uplink uplink;
    private final PulsarClient client;
    private final String topic;
    private final Route route;
    private final long run;
    private final Map<Integer, CompletableFuture<Open>> byPartition = new HashMap<>();

    Producers(Uplink uplink, PulsarClient client, String topic, Route route, long run) {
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
                .map(partition -> byPartition.computeIfAbsent(partition, this::create))
                .toArray(CompletableFuture<?>[]::new));
    }

    Open get(int partition) {
        return Objects.requireNonNull(byPartition.get(partition)).join();
    }

    /** Waits for all that they have sent, so that the next name's messages cannot overtake it. */
    CompletableFuture<Void> close() {
        return CompletableFuture.allOf(byPartition.values().stream()
                .map(open -> open.join().producer)
                .map(producer -> producer.flushAsync().thenRun(() -> {
                    var unused = producer.closeAsync();
                }))
                .toArray(CompletableFuture<?>[]::new));
    }

    private CompletableFuture<Open> create(int partition) {
        return ClientSettings.producer(client, uplink.settings())
                .topic(route.partitionName(topic, partition))
                .producerName(route.producerName(uplink.agentName(), run))
                .createAsync()
                .thenApply(producer -> new Open(producer, producer.getLastSequenceId()));
    }
}
