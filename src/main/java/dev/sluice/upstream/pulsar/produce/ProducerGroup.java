package dev.sluice.upstream.pulsar.produce;

import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.pulsar.client.ProducerHandle;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The producers that share one name on one topic. Each is opened when its partition is first needed. */
final class ProducerGroup implements PartitionProducer.Listener {
    final String name;

    private final Route route;
    private final TopicIo io;
    private final BatchSizePolicy sizes;
    private final FencePolicy fences;
    /** The position up to which each partition is known to be stored. Shared with the topic's earlier groups. */
    private final Map<Integer, Long> confirmedByPartition;

    private final Runnable onProgress;
    private final Map<Integer, PartitionProducer> producers = new TreeMap<>();
    private final Set<PartitionProducer> withQueuedBatches = new LinkedHashSet<>();
    private int opening;
    private boolean failed;
    private @Nullable UpstreamException cause;

    ProducerGroup(
            String name,
            Route route,
            TopicIo io,
            BatchSizePolicy sizes,
            FencePolicy fences,
            Map<Integer, Long> confirmedByPartition,
            Runnable onProgress) {
        this.name = name;
        this.route = route;
        this.io = io;
        this.sizes = sizes;
        this.fences = fences;
        this.confirmedByPartition = confirmedByPartition;
        this.onProgress = onProgress;
    }

    /** Returns whether more messages can be queued. Encoding waits until then, so that few batches are in memory. */
    boolean isReady() {
        return opening == 0 && withQueuedBatches.isEmpty() && !failed;
    }

    /**
     * Queues the records, and returns the last batch of each partition. If a producer must be opened first, queues
     * nothing and returns null.
     */
    @Nullable
    List<ProducerBatch> enqueue(BatchEncoder.Records records, long publishTime) {
        Map<PartitionProducer, List<RecordGroup>> unconfirmed = new LinkedHashMap<>();
        records.groupsByPartition().forEach((partition, groups) -> {
            RecordGroup last = groups.get(groups.size() - 1);
            if (last.position(last.count() - 1) > confirmed(partition)) {
                unconfirmed.put(producers.computeIfAbsent(partition, this::open), groups);
            }
        });
        if (!unconfirmed.keySet().stream().allMatch(PartitionProducer::isOpen)) {
            return null;
        }
        List<ProducerBatch> lastBatches = new ArrayList<>();
        unconfirmed.forEach((producer, groups) ->
                lastBatches.add(producer.enqueue(records, groups, confirmed(producer.partition), publishTime)));
        withQueuedBatches.addAll(unconfirmed.keySet());
        return lastBatches;
    }

    private long confirmed(int partition) {
        return confirmedByPartition.getOrDefault(partition, -1L);
    }

    private PartitionProducer open(int partition) {
        ProducerHandle handle = io.openProducer(route, partition, name);
        opening++;
        var unused = handle.opened().thenRun(() -> opening--);
        return new PartitionProducer(partition, handle, io, sizes, fences, this);
    }

    void sendQueued() {
        withQueuedBatches.removeIf(PartitionProducer::sendQueued);
    }

    Collection<PartitionProducer> producers() {
        return producers.values();
    }

    List<Integer> partitionsWithStoredBatches() {
        return producers().stream()
                .filter(PartitionProducer::hasStored)
                .map(producer -> producer.partition)
                .toList();
    }

    int largestInFlight() {
        return producers().stream()
                .mapToInt(PartitionProducer::largestInFlight)
                .max()
                .orElse(0);
    }

    boolean hasFailed() {
        return failed;
    }

    /** Returns why the group has failed, or null if the next group need not wait. */
    @Nullable
    UpstreamException cause() {
        return cause;
    }

    /** Completes once no more answers can arrive. */
    CompletableFuture<?> close() {
        return CompletableFuture.allOf(
                producers().stream().map(PartitionProducer::close).toArray(CompletableFuture<?>[]::new));
    }

    @Override
    public void onProgress() {
        onProgress.run();
    }

    @Override
    public void onConfirmed(int partition, long position) {
        confirmedByPartition.merge(partition, position, Math::max);
    }

    @Override
    public void onFailure(@Nullable UpstreamException failure) {
        failed = true;
        if (cause == null && failure != null) {
            // One broker may be unreachable while others are not. The next lookup shows whether the link is down.
            cause = failure.scope() == UpstreamException.Scope.LINK
                    ? new UpstreamException(UpstreamException.Scope.TOPIC_UNAVAILABLE, failure.reason())
                    : failure;
        }
        onProgress.run();
    }
}
