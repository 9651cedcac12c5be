package dev.sluice.upstream.kafka.produce;

import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.kafka.client.TransactionErrors;
import dev.sluice.upstream.kafka.network.BrokerAddress;
import dev.sluice.upstream.kafka.network.RequestQueue;
import java.util.List;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.message.CreateTopicsRequestData;
import org.apache.kafka.common.message.CreateTopicsRequestData.CreatableTopic;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.CreateTopicsRequest;
import org.apache.kafka.common.requests.CreateTopicsResponse;
import org.apache.kafka.common.requests.MetadataRequest;
import org.apache.kafka.common.requests.MetadataResponse;
import org.jspecify.annotations.Nullable;

/**
 * Creates the topic on which transactions commit their numbers as offsets, because an offset needs an existing topic.
 * The topic stays empty, so the permission to read it reveals nothing.
 */
final class AnchorTopic {
    private static final int BROKER_DEFAULT = -1;

    private AnchorTopic() {}

    /** Runs the action once the topic exists. */
    static void ensure(ProducerContext context, Runnable action) {
        String name = context.settings.cluster().anchorTopic();
        context.requests.add(0, null, () -> new MetadataRequest.Builder(List.of(name), false), outcome -> {
            MetadataResponse response = RequestQueue.response(outcome, MetadataResponse.class);
            if (response == null) {
                ensure(context, action);
                return;
            }
            Errors error = response.errors().getOrDefault(name, Errors.NONE);
            if (error == Errors.TOPIC_AUTHORIZATION_FAILED) {
                throw TransactionErrors.anchorRefused(name);
            }
            if (error == Errors.UNKNOWN_TOPIC_OR_PARTITION) {
                create(context, name, response.controller(), action);
            } else {
                action.run();
            }
        });
    }

    /** A cluster with ZooKeeper creates topics only on its controller. */
    private static void create(ProducerContext context, String name, @Nullable Node controller, Runnable action) {
        CreateTopicsRequestData request = new CreateTopicsRequestData()
                .setTimeoutMs((int) context.settings.cluster().requestTimeoutMillis() / 2);
        request.topics()
                .add(new CreatableTopic().setName(name).setNumPartitions(1).setReplicationFactor((short)
                        BROKER_DEFAULT));
        BrokerAddress broker = controller == null ? null : new BrokerAddress(controller.host(), controller.port());
        context.requests.add(0, broker, () -> new CreateTopicsRequest.Builder(request), outcome -> {
            CreateTopicsResponse response = RequestQueue.response(outcome, CreateTopicsResponse.class);
            Errors error = response == null ? Errors.NETWORK_EXCEPTION : CoordinatorClient.errorOf(response);
            switch (error) {
                case NONE, TOPIC_ALREADY_EXISTS -> action.run();
                case TOPIC_AUTHORIZATION_FAILED, CLUSTER_AUTHORIZATION_FAILED ->
                    throw TransactionErrors.anchorRefused(name);
                default ->
                    throw new UpstreamException(
                            error.exception() instanceof RetriableException
                                    ? UpstreamException.Scope.LINK
                                    : UpstreamException.Scope.CLUSTER,
                            "the topic " + name + ", which exactly-once needs, cannot be created: " + error.message());
            }
        });
    }
}
