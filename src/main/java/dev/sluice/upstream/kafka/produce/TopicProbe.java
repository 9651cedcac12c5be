package dev.sluice.upstream.kafka.produce;

import dev.sluice.runtime.Throwables;
import dev.sluice.upstream.ProducerSession;
import dev.sluice.upstream.UpstreamException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.TopicPartitionInfo;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;

/** Fetches one topic's metadata and configuration without blocking the session's thread, which all topics share. */
record TopicProbe(ProducerSession session, ProducerClients clients, String topic) {
    private static final long POLL_MILLIS = 10;
    private static final long CREATION_POLL_MILLIS = 100;
    /** How long to keep polling for a topic that the broker may be creating. */
    private static final long CREATION_MILLIS = 1_500;

    /** Completes once the producer can send to the topic without waiting for metadata. */
    CompletionStage<TopicRules> run() {
        clients.partitionsIfKnown(topic);
        CompletionStage<TopicRules> early = rules();
        return exists(CREATION_MILLIS)
                .thenComposeAsync(exists -> awaitProducerMetadata(), session.executor())
                .thenCompose(known -> early)
                .thenCompose(rules -> rules.known() ? early : rules());
    }

    CompletionStage<TopicRules> rules() {
        return clients.configs
                .get(new ConfigResource(ConfigResource.Type.TOPIC, topic))
                .handle((config, error) -> error == null ? TopicRules.of(config) : TopicRules.ASSUMED);
    }

    private CompletionStage<Boolean> exists(long millisLeft) {
        long start = System.nanoTime();
        return clients.descriptions
                .get(topic)
                .thenApply(this::checkNotThisAgent)
                .exceptionallyCompose(error -> millisLeft > 0
                                && Throwables.causes(error).anyMatch(UnknownTopicOrPartitionException.class::isInstance)
                        ? session.delay(CREATION_POLL_MILLIS)
                                .thenCompose(unused ->
                                        exists(millisLeft - TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start)))
                        : CompletableFuture.failedStage(error));
    }

    /** An agent that forwarded to its own listener would loop the same messages forever. */
    private boolean checkNotThisAgent(TopicDescription description) {
        if (description.partitions().stream().map(TopicPartitionInfo::leader).anyMatch(clients::isThisAgent)) {
            throw new UpstreamException(
                    UpstreamException.Scope.CLUSTER,
                    "its servers lead to this agent's own Kafka listener; name the real brokers");
        }
        return true;
    }

    private CompletionStage<Boolean> awaitProducerMetadata() {
        return clients.partitionsIfKnown(topic).isPresent()
                ? CompletableFuture.completedStage(true)
                : session.delay(POLL_MILLIS).thenComposeAsync(unused -> awaitProducerMetadata(), session.executor());
    }
}
