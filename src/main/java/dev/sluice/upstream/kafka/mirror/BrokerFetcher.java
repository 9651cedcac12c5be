package dev.sluice.upstream.kafka.mirror;

import dev.sluice.config.ClusterSettings;
import dev.sluice.upstream.TopicReader;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.kafka.client.KafkaErrors;
import dev.sluice.upstream.kafka.metadata.Retries;
import dev.sluice.upstream.kafka.metadata.TopicLeaders;
import dev.sluice.upstream.kafka.network.BlockingClient;
import dev.sluice.upstream.kafka.network.BrokerAddress;
import dev.sluice.upstream.kafka.network.Transport.Outcome;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.FetchSessionHandler;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.FetchRequest;
import org.apache.kafka.common.requests.FetchResponse;
import org.apache.kafka.common.utils.BufferSupplier;
import org.apache.kafka.common.utils.LogContext;
import org.jspecify.annotations.Nullable;

/**
 * Fetches the partitions that one broker leads. The next fetch is sent when the last response has been read to its end.
 * In a fetch session, requests and responses name only the partitions that have changed.
 */
final class BrokerFetcher implements AutoCloseable {
    private static final int MAX_FETCH_BYTES = 1 << 20;

    /** Smaller fetches would waste the last of a budget on headers. */
    private static final int MIN_BUDGETED_FETCH_BYTES = 16 << 10;

    private static final short LAST_VERSION_WITH_TOPIC_NAMES = 12;

    final ResponseMemory memory;

    private final BrokerAddress broker;
    private final TopicLeaders leaders;
    private final TopicCheckpoint checkpoint;
    private final ClusterSettings cluster;
    private final Retries retries;
    private final FetchSessionHandler session = new FetchSessionHandler(new LogContext(), 0);
    private final BufferSupplier buffers = BufferSupplier.create();

    /** A broker fills a response in this order, so a partition that has been served moves to the end. */
    private final Set<Integer> partitions;

    private final Deque<FetchedPartition> unread = new ArrayDeque<>();
    private @Nullable CompletableFuture<Outcome> inFlight;
    private boolean working;

    BrokerFetcher(
            BrokerAddress broker,
            List<Integer> partitions,
            TopicLeaders leaders,
            TopicCheckpoint checkpoint,
            ClusterSettings cluster,
            ResponseMemory memory) {
        this.memory = memory;
        this.broker = broker;
        this.partitions = new LinkedHashSet<>(partitions);
        this.leaders = leaders;
        this.checkpoint = checkpoint;
        this.cluster = cluster;
        this.retries = new Retries(cluster.requestTimeoutMillis());
    }

    /** Returns whether the last fetch succeeded. Only a fetch shows that the agent may read the topic. */
    boolean isWorking() {
        return working;
    }

    /** Returns whether there is an outcome to receive or a response to read. */
    boolean isReady() {
        return !unread.isEmpty() || (inFlight != null && inFlight.isDone());
    }

    boolean hasUnreadRecords() {
        return !unread.isEmpty();
    }

    boolean isIdle() {
        return inFlight == null && unread.isEmpty();
    }

    /** @param allowedBytes what the cluster's monthly budget leaves for the response */
    void fetch(BlockingClient client, long allowedBytes) {
        memory.close();
        buffers.close();
        int maxWaitMillis = working ? (int) TopicReader.heartbeatMillis(cluster) : 0;
        inFlight = client.submitFetch(broker, request(maxWaitMillis, allowedBytes), maxWaitMillis);
    }

    private FetchRequest.Builder request(int maxWaitMillis, long allowedBytes) {
        // Under a rate limit, small fetches keep the flow even.
        int maxBytes = cluster.maxBytesPerSecond() == 0
                ? MAX_FETCH_BYTES
                : (int) Math.min(cluster.maxBytesPerSecond() / 4, MAX_FETCH_BYTES);
        FetchSessionHandler.Builder wanted = session.newBuilder();
        for (int partition : partitions) {
            wanted.add(
                    new TopicPartition(leaders.topic(), partition),
                    new FetchRequest.PartitionData(
                            leaders.topicId(),
                            checkpoint.offset(partition),
                            FetchRequest.INVALID_LOG_START_OFFSET,
                            maxBytes,
                            leaders.leader(partition).epoch()));
        }
        FetchSessionHandler.FetchRequestData changes = wanted.build();
        return FetchRequest.Builder.forConsumer(
                        version(changes.canUseTopicIds()), maxWaitMillis, /* minBytes= */ 1, changes.toSend())
                .isolationLevel(IsolationLevel.READ_COMMITTED)
                .setMaxBytes((int) Math.min(maxBytes, Math.max(MIN_BUDGETED_FETCH_BYTES, allowedBytes)))
                .metadata(changes.metadata());
    }

    private static short version(boolean withTopicIds) {
        return withTopicIds ? ApiKeys.FETCH.latestVersion() : LAST_VERSION_WITH_TOPIC_NAMES;
    }

    /**
     * Handles the fetch's outcome, if it has one.
     *
     * @return false, after a pause, if the fetch failed in a way that a new leader or a new connection may fix
     * @throws UpstreamException after any other failure, or after too many in a row
     */
    boolean receive() throws InterruptedException {
        if (inFlight == null || !inFlight.isDone()) {
            return true;
        }
        Outcome outcome = inFlight.join();
        inFlight = null;
        try {
            accept(BlockingClient.responseOf(outcome, FetchResponse.class));
            return true;
        } catch (UpstreamException e) {
            if (e.scope() != UpstreamException.Scope.TOPIC_UNAVAILABLE && !BlockingClient.wasReset(outcome)) {
                throw e;
            }
            working = false;
            memory.close();
            session.handleError(e);
            retries.pauseOrThrow(e);
            return false;
        }
    }

    private void accept(FetchResponse response) {
        if (!session.handleResponse(response, version(!response.topicIds().isEmpty()))) {
            if (response.error() == Errors.NONE && response.throttleTimeMs() > 0) {
                // A quota makes the broker answer without any partition.
                return;
            }
            throw new UpstreamException(
                    UpstreamException.Scope.TOPIC_UNAVAILABLE,
                    broker + " has ended the fetch session: " + response.error());
        }
        List<FetchResponseData.PartitionData> results = response.data().responses().stream()
                .flatMap(topic -> topic.partitions().stream())
                .toList();
        results.forEach(BrokerFetcher::checkError);
        results.stream()
                .filter(result -> FetchResponse.recordsSize(result) > 0)
                .forEach(result -> unread.add(new FetchedPartition(result, checkpoint, buffers)));
        working = true;
        retries.reset();
    }

    private static void checkError(FetchResponseData.PartitionData result) {
        Errors error = Errors.forCode(result.errorCode());
        if (error == Errors.OFFSET_OUT_OF_RANGE) {
            throw TopicCheckpoint.outOfRange();
        }
        if (error != Errors.NONE) {
            throw KafkaErrors.ofPartition(result.partitionIndex(), error);
        }
    }

    /** Adds fetched messages to the page until it is full. */
    void readInto(Page page) throws InterruptedException {
        while (!unread.isEmpty() && unread.element().readInto(page)) {
            FetchedPartition done = unread.remove();
            if (done.hasAdvanced() && partitions.remove(done.partition())) {
                partitions.add(done.partition());
            }
        }
    }

    @Override
    public void close() {
        unread.forEach(FetchedPartition::close);
        memory.close();
    }
}
