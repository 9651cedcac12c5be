package dev.sluice.upstream.kafka;

import dev.sluice.config.ClusterSettings;
import dev.sluice.upstream.ClusterInspector.Use;
import dev.sluice.upstream.Finding;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.kafka.metadata.Lookups;
import dev.sluice.upstream.kafka.network.BlockingClient;
import dev.sluice.upstream.kafka.network.BrokerAddress;
import dev.sluice.upstream.kafka.network.Transport;
import dev.sluice.upstream.kafka.network.Transport.Outcome;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.message.CreateTopicsRequestData;
import org.apache.kafka.common.message.CreateTopicsRequestData.CreatableTopic;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.ApiError;
import org.apache.kafka.common.requests.CreateTopicsRequest;
import org.apache.kafka.common.requests.CreateTopicsResponse;
import org.apache.kafka.common.requests.MetadataResponse;
import org.jspecify.annotations.Nullable;

/** Finds out what delivery will meet at a topic that does not exist. Creates nothing. */
final class MissingTopicCheck {
    private static final String CREATES_TOPICS = "auto.create.topics.enable";

    /** The errors that would stop a creation on use too. Any other may only mean that the request is not supported. */
    private static final Set<Errors> REFUSALS = Set.of(
            Errors.INVALID_TOPIC_EXCEPTION,
            Errors.TOPIC_AUTHORIZATION_FAILED,
            Errors.POLICY_VIOLATION,
            Errors.INVALID_REPLICATION_FACTOR);

    private final ClusterSettings cluster;
    private final BlockingClient client;
    private final List<Node> brokers;
    private final @Nullable Node controller;

    /** The topics that have been checked, by the form in which Kafka compares names. */
    private final Map<String, String> missingTopics = new HashMap<>();

    MissingTopicCheck(ClusterSettings cluster, BlockingClient client, MetadataResponse metadata) {
        this.cluster = cluster;
        this.client = client;
        this.brokers = List.copyOf(metadata.brokers());
        this.controller = metadata.controller();
    }

    Finding check(String name, Use use) throws InterruptedException {
        String detail = name + " does not exist";
        String createIt = "Create it, or correct its name in the configuration.";
        if (name.equals(cluster.anchorTopic())) {
            return Finding.warning("topics", detail, "Create it, or grant this agent's user CREATE on it.");
        }
        if (use == Use.READ) {
            return Finding.failed("topics", detail, createIt);
        }
        ApiError refusal = validateCreation(name);
        if (refusal.is(Errors.INVALID_TOPIC_EXCEPTION)) {
            return Finding.failed(
                    "topics",
                    detail + ", and cannot be created: " + refusal.messageWithFallback(),
                    "Use another name, or change " + cluster.key("topic-template") + ".");
        }
        Optional<Boolean> creates = createsTopics();
        if (!creates.orElse(true)) {
            return Finding.failed("topics", detail, createIt);
        }
        if (refusal.isFailure()) {
            return Finding.failed(
                    "topics",
                    detail + ", and the broker would not create it: " + refusal.messageWithFallback(),
                    createIt);
        }
        return creates.isPresent()
                ? Finding.ok("topics", detail + " yet, and the broker creates topics on use")
                : Finding.warning("topics", detail, "Create it, unless the broker creates topics on use.");
    }

    /**
     * Asks what would become of the topic's creation, without creating it. A broker that fails to create a topic on use
     * tells a producer only that the topic is unknown.
     */
    private ApiError validateCreation(String name) throws InterruptedException {
        String twin = missingTopics.putIfAbsent(name.replace('.', '_'), name);
        if (twin != null && !twin.equals(name)) {
            return new ApiError(Errors.INVALID_TOPIC_EXCEPTION, "Kafka does not tell it apart from " + twin);
        }
        CreateTopicsRequestData request = new CreateTopicsRequestData()
                .setValidateOnly(true)
                .setTimeoutMs((int) cluster.requestTimeoutMillis() / 2);
        request.topics()
                .add(new CreatableTopic()
                        .setName(name)
                        .setNumPartitions(CreateTopicsRequest.NO_NUM_PARTITIONS)
                        .setReplicationFactor(CreateTopicsRequest.NO_REPLICATION_FACTOR));
        Outcome outcome = client.await(client.submit(
                controller == null ? null : BrokerAddress.of(controller), new CreateTopicsRequest.Builder(request)));
        if (!(outcome instanceof Transport.Response response
                && response.body() instanceof CreateTopicsResponse result)) {
            return ApiError.NONE;
        }
        return result.data().topics().stream()
                .map(topic -> new ApiError(topic.errorCode(), topic.errorMessage()))
                .filter(error -> REFUSALS.contains(error.error()))
                .findFirst()
                .orElse(ApiError.NONE);
    }

    /** Returns empty if the broker does not tell. */
    private Optional<Boolean> createsTopics() throws InterruptedException {
        if (brokers.isEmpty()) {
            return Optional.empty();
        }
        Node broker = brokers.get(0);
        ConfigResource resource = new ConfigResource(ConfigResource.Type.BROKER, broker.idString());
        try {
            Map<String, String> settings = Lookups.settings(client, BrokerAddress.of(broker), resource, CREATES_TOPICS);
            return Optional.ofNullable(settings.get(CREATES_TOPICS)).map(Boolean::parseBoolean);
        } catch (UpstreamException unreachable) {
            return Optional.empty();
        }
    }
}
