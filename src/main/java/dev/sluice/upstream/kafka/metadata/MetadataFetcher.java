package dev.sluice.upstream.kafka.metadata;

import dev.sluice.kafka.ListenerRack;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.kafka.network.BrokerAddress;
import dev.sluice.upstream.kafka.network.BrokerPool;
import dev.sluice.upstream.kafka.network.RequestQueue;
import dev.sluice.upstream.kafka.network.Transport;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.message.ListOffsetsRequestData.ListOffsetsPartition;
import org.apache.kafka.common.message.ListOffsetsRequestData.ListOffsetsTopic;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponseBroker;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponseTopic;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.DescribeConfigsResponse;
import org.apache.kafka.common.requests.ListOffsetsRequest;
import org.apache.kafka.common.requests.ListOffsetsResponse;
import org.apache.kafka.common.requests.MetadataRequest;
import org.apache.kafka.common.requests.MetadataResponse;
import org.jspecify.annotations.Nullable;

/**
 * Fetches topics' leaders and configurations. One request of each kind is in flight at a time, and the topics that ask
 * meanwhile share the next one, so that many topics need few round trips.
 */
public final class MetadataFetcher {
    private static final int MAX_TOPICS_PER_REQUEST = 256;

    private final BrokerPool brokers;
    private final RequestQueue requests;
    private final String ownRack;
    private final BatchedLookup<TopicMetadata> metadata =
            new BatchedLookup<>(null, topics -> new MetadataRequest.Builder(topics, true), this::readMetadata);
    private final BatchedLookup<Optional<TopicRules>> rules = new BatchedLookup<>(
            null,
            topics -> Lookups.describeConfigs(ConfigResource.Type.TOPIC, topics, TopicRules.CONFIG_KEYS),
            MetadataFetcher::readRules);
    private final Map<BrokerAddress, BatchedLookup<Long>> timestampsByLeader = new HashMap<>();

    public MetadataFetcher(BrokerPool brokers, RequestQueue requests, long runId) {
        this.brokers = brokers;
        this.requests = requests;
        this.ownRack = ListenerRack.of(runId);
    }

    /** Asks for a topic's metadata, which creates the topic on a broker that is set to do so. */
    public void fetchMetadata(String topic, Consumer<TopicMetadata> callback) {
        metadata.add(topic, callback);
    }

    /** The result is empty if the broker that has answered does not know the topic. */
    public void fetchRules(String topic, Consumer<Optional<TopicRules>> callback) {
        rules.add(topic, callback);
    }

    /** Asks for the newest timestamp in the topic's first partition. The callback gets -1 if there is no answer. */
    public void fetchNewestTimestamp(String topic, BrokerAddress leader, Consumer<Long> callback) {
        timestampsByLeader
                .computeIfAbsent(
                        leader,
                        unused -> new BatchedLookup<>(
                                leader, MetadataFetcher::listNewestTimestamps, MetadataFetcher::readTimestamps))
                .add(topic, callback);
    }

    private static AbstractRequest.Builder<?> listNewestTimestamps(List<String> topics) {
        List<ListOffsetsPartition> first =
                List.of(new ListOffsetsPartition().setTimestamp(ListOffsetsRequest.MAX_TIMESTAMP));
        return ListOffsetsRequest.Builder.forConsumer(true, IsolationLevel.READ_UNCOMMITTED, true, false, false)
                .setTargetTimes(topics.stream()
                        .map(topic -> new ListOffsetsTopic().setName(topic).setPartitions(first))
                        .toList());
    }

    private static Function<String, Long> readTimestamps(Transport.Outcome outcome) {
        Map<String, Long> byTopic = new HashMap<>();
        if (outcome instanceof Transport.Response response && response.body() instanceof ListOffsetsResponse offsets) {
            offsets.topics()
                    .forEach(topic ->
                            topic.partitions().forEach(partition -> byTopic.put(topic.name(), partition.timestamp())));
        }
        return topic -> byTopic.getOrDefault(topic, -1L);
    }

    private Function<String, TopicMetadata> readMetadata(Transport.Outcome outcome) {
        MetadataResponseData response = Objects.requireNonNull(RequestQueue.response(outcome, MetadataResponse.class))
                .data();
        Map<Integer, BrokerAddress> addresses = new LinkedHashMap<>();
        for (MetadataResponseBroker broker : response.brokers()) {
            if (ownRack.equals(broker.rack())) {
                // An agent that forwarded to its own listener would loop the same messages forever.
                throw new UpstreamException(
                        UpstreamException.Scope.CLUSTER,
                        "its servers lead to this agent's own Kafka listener; name the real brokers");
            }
            if (!broker.host().isEmpty() && broker.port() > 0 && broker.port() <= Character.MAX_VALUE) {
                addresses.put(broker.nodeId(), new BrokerAddress(broker.host(), broker.port()));
            }
        }
        brokers.setAdvertised(addresses.values());
        return name -> {
            MetadataResponseTopic topic = response.topics().find(name);
            return topic == null ? TopicMetadata.missing() : TopicMetadata.of(topic, addresses);
        };
    }

    /** Reading a configuration is optional, so every other error means that the rules are assumed. */
    private static Function<String, Optional<TopicRules>> readRules(Transport.Outcome outcome) {
        Map<String, Optional<TopicRules>> byTopic = new HashMap<>();
        if (outcome instanceof Transport.Response response
                && response.body() instanceof DescribeConfigsResponse configs) {
            Lookups.settingsByResource(configs)
                    .forEach((topic, settings) -> byTopic.put(topic, Optional.of(TopicRules.of(settings))));
            configs.data().results().stream()
                    .filter(result -> result.errorCode() == Errors.UNKNOWN_TOPIC_OR_PARTITION.code())
                    .forEach(result -> byTopic.put(result.resourceName(), Optional.empty()));
        }
        return topic -> byTopic.getOrDefault(topic, Optional.of(TopicRules.ASSUMED));
    }

    /** The waiting lookups of one kind. Those that any broker can answer are repeated if a connection ends. */
    private final class BatchedLookup<T> {
        private final @Nullable BrokerAddress broker;
        private final Function<List<String>, AbstractRequest.Builder<?>> toRequest;
        private final Function<Transport.Outcome, Function<String, T>> toResults;
        private final Map<String, Consumer<T>> waiting = new LinkedHashMap<>();
        private boolean active;

        BatchedLookup(
                @Nullable BrokerAddress broker,
                Function<List<String>, AbstractRequest.Builder<?>> toRequest,
                Function<Transport.Outcome, Function<String, T>> toResults) {
            this.broker = broker;
            this.toRequest = toRequest;
            this.toResults = toResults;
        }

        void add(String topic, Consumer<T> callback) {
            waiting.put(topic, callback);
            requestIfIdle();
        }

        private List<String> takeWaiting(Map<String, Consumer<T>> asked) {
            List<String> topics =
                    waiting.keySet().stream().limit(MAX_TOPICS_PER_REQUEST).toList();
            topics.forEach(topic -> asked.put(topic, waiting.remove(topic)));
            return topics;
        }

        private void requestIfIdle() {
            if (active || waiting.isEmpty()) {
                return;
            }
            active = true;
            Map<String, Consumer<T>> asked = new LinkedHashMap<>();
            requests.add(0, broker, () -> toRequest.apply(takeWaiting(asked)), outcome -> {
                active = false;
                if (asked.isEmpty()) {
                    // The broker has failed before the request was built.
                    takeWaiting(asked);
                }
                if (outcome instanceof Transport.Disconnected && broker == null) {
                    waiting.putAll(asked);
                } else {
                    Function<String, T> results = toResults.apply(outcome);
                    asked.forEach((topic, callback) -> callback.accept(results.apply(topic)));
                }
                requestIfIdle();
            });
        }
    }
}
