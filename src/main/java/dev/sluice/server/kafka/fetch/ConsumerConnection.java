package dev.sluice.server.kafka.fetch;

import dev.sluice.server.access.Client;
import dev.sluice.server.access.Session;
import dev.sluice.server.kafka.protocol.Request;
import dev.sluice.server.kafka.protocol.Response;
import dev.sluice.store.log.LogFollower;
import dev.sluice.store.log.TopicState;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchRequestData.FetchPartition;
import org.apache.kafka.common.message.FetchRequestData.FetchTopic;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.FetchResponseData.FetchableTopicResponse;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.FetchMetadata;
import org.jspecify.annotations.Nullable;

/** Handles one connection's requests for records and offsets, one at a time. Confined to the listener's event loop. */
public final class ConsumerConnection {
    /** A fetch that asks to wait longer is answered earlier, so that the next one renews its holds in time. */
    private static final long MAX_WAIT_MILLIS = LogFollower.TEMPORARY_HOLD_MILLIS;

    private final FetchHandler shared;
    private final PartitionLogs logs;
    private final Session session;
    private final ConsumerState consumer;

    /** Gives up the request that has not been answered yet. */
    private @Nullable Runnable abandon;

    ConsumerConnection(FetchHandler shared, Session session, long id) {
        this.shared = shared;
        this.logs = shared.logs;
        this.session = session;
        this.consumer = new ConsumerState(id, session.peerHost(), logs, shared.reader);
    }

    public CompletableFuture<Response> handleListOffsets(Request request, Client client) {
        CompletableFuture<Response> response =
                new ListOffsetsHandler(logs, consumer, request, session, client).handle();
        return abandonOnClose(response, () -> {});
    }

    public Response handleOffsetForLeaderEpoch(Request request, Client client) {
        return OffsetForLeaderEpochHandler.handle(logs, request, session, client);
    }

    /** There are no fetch sessions. The response's session id of 0 tells the client to send full requests. */
    public CompletableFuture<Response> handleFetch(Request request, Client client) {
        FetchRequestData data = request.read(FetchRequestData::new);
        if (data.sessionId() != FetchMetadata.INVALID_SESSION_ID) {
            return request.respond(new FetchResponseData().setErrorCode(Errors.FETCH_SESSION_ID_NOT_FOUND.code()))
                    .asFuture();
        }
        List<FetchableTopicResponse> refusals = new ArrayList<>();
        FetchSpec spec = check(data, request, client, refusals);
        long waitMillis = refusals.isEmpty() ? Math.min(data.maxWaitMs(), MAX_WAIT_MILLIS) : 0;
        CompletableFuture<Response> response = new CompletableFuture<>();
        DelayedFetch fetch = new DelayedFetch(
                logs,
                consumer,
                spec,
                new DelayedFetch.Wait(data.minBytes(), System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(waitMillis)),
                request,
                refusals,
                answer -> logs.eventLoop.execute(() -> deliver(answer, spec, response)));
        logs.submit(fetch::start);
        return abandonOnClose(response, () -> logs.submit(fetch::cancel));
    }

    private FetchSpec check(
            FetchRequestData data, Request request, Client client, List<FetchableTopicResponse> refusals) {
        // The Java client lists a topic several times if its partitions alternate with those of others.
        Map<String, FetchSpec.Topic> topics = new LinkedHashMap<>();
        for (FetchTopic topic : data.topics()) {
            String name = topic.topic();
            Errors error = PartitionChecks.checkTopic(name, session, client);
            if (error != Errors.NONE) {
                refusals.add(TopicFetch.refusal(
                        name,
                        topic.partitions().stream()
                                .map(FetchPartition::partition)
                                .toList(),
                        error));
                continue;
            }
            TopicState state = logs.store.topic(name);
            if (state == null || state.isDeleted()) {
                shared.onMissingTopic.accept(name, request.clientId());
            }
            int count = logs.partitions(name);

            for (FetchPartition partition : topic.partitions()) {
                error = PartitionChecks.checkPartition(name, partition.partition(), count, session);
                if (error == Errors.NONE) {
                    long unexpired = shared.groups.skipExpired(
                            name, partition.fetchOffset(), request.clientId(), session, client);
                    add(partition, unexpired, topics.computeIfAbsent(name, ConsumerConnection::newTopic));
                } else {
                    refusals.add(TopicFetch.refusal(name, List.of(partition.partition()), error));
                }
            }
        }
        return new FetchSpec(List.copyOf(topics.values()), Math.max(0, data.maxBytes()), request.version);
    }

    private static FetchSpec.Topic newTopic(String name) {
        return new FetchSpec.Topic(name, new HashMap<>(2));
    }

    private static void add(FetchPartition partition, long unexpired, FetchSpec.Topic topic) {
        topic.partitions()
                .put(
                        partition.partition(),
                        new FetchSpec.Partition(
                                partition.fetchOffset(),
                                unexpired,
                                partition.partitionMaxBytes(),
                                partition.currentLeaderEpoch()));
    }

    /** A reload may have taken a right away while the fetch waited. The client learns that when it asks again. */
    private void deliver(Response answer, FetchSpec spec, CompletableFuture<Response> response) {
        Client client = session.client();
        boolean permitted = client != null && spec.topics().stream().allMatch(topic -> client.mayRead(topic.name()));
        if (!permitted) {
            session.logRefusal("its token or its rights have changed during a fetch");
            response.complete(Response.CLOSE_CONNECTION);
        }
        if (!response.complete(answer)) {
            answer.release();
        }
    }

    private CompletableFuture<Response> abandonOnClose(CompletableFuture<Response> response, Runnable cancel) {
        abandon = () -> {
            cancel.run();
            response.complete(Response.NONE);
        };
        return response.whenComplete((answer, failure) -> abandon = null);
    }

    /** Called when the client has disconnected. */
    public void close() {
        if (abandon != null) {
            abandon.run();
        }
    }
}
