package dev.sluice.kafka;

import dev.sluice.forward.Fault;
import dev.sluice.forward.Session;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.TopicPartitionInfo;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;

/** Finds out about one topic without ever blocking the session's thread, which all topics share. */
record TopicProbe(Session session, Clients clients, String topic) {
    private static final long POLL_MILLIS = 10;
    private static final long CREATION_POLL_MILLIS = 100;
    /** How long to look again for a topic that the broker may be creating. */
    private static final long CREATION_MILLIS = 1_500;

    /** Completes once the producer can send to the topic without waiting for metadata. */
    CompletionStage<TopicRules> run() {
        clients.partitionsIfKnown(topic);
        CompletionStage<TopicRules> early = rules();
        return exists(CREATION_MILLIS)
                .thenComposeAsync(exists -> producerKnows(), session.executor())
                .thenCompose(known -> early)
                .thenCompose(rules -> rules.known() ? early : rules());
    }

    CompletionStage<TopicRules> rules() {
        return clients.configs
                .ask(new ConfigResource(ConfigResource.Type.TOPIC, topic))
                .handle((config, error) -> error == null ? TopicRules.of(config) : TopicRules.ASSUMED);
    }

    private CompletionStage<Boolean> exists(long millisLeft) {
        long start = System.nanoTime();
        return clients.descriptions
                .ask(topic)
                .thenApply(this::isElsewhere)
                .exceptionallyCompose(error -> millisLeft > 0
                                && Fault.causes(error).anyMatch(UnknownTopicOrPartitionException.class::isInstance)
                        ? session.later(CREATION_POLL_MILLIS)
                                .thenCompose(unused ->
                                        exists(millisLeft - TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start)))
                        : CompletableFuture.failedStage(error));
    }

    /** Forwarding to itself, the agent would pass the same messages round for ever. */
    private boolean isElsewhere(TopicDescription description) {
        if (description.partitions().stream().map(TopicPartitionInfo::leader).anyMatch(clients::isThisAgent)) {
            throw new Fault(
                    Fault.Scope.CLUSTER, "its servers lead to this agent's own Kafka listener; name the real brokers");
        }
        return true;
    }

    private CompletionStage<Boolean> producerKnows() {
        return clients.partitionsIfKnown(topic).isPresent()
                ? CompletableFuture.completedStage(true)
                : session.later(POLL_MILLIS).thenComposeAsync(unused -> producerKnows(), session.executor());
    }
}
