package dev.sluice.upstream;

import dev.sluice.config.ClusterSettings;
import io.smallrye.mutiny.Multi;
import io.smallrye.reactive.messaging.connector.InboundConnector;
import io.smallrye.reactive.messaging.connector.OutboundConnector;
import java.util.List;
import java.util.concurrent.Flow;
import org.eclipse.microprofile.config.Config;
import org.eclipse.microprofile.reactive.messaging.Message;

/**
 * Everything that the agent needs from one kind of upstream cluster. {@link Connectors} creates one instance of each
 * implementation, which serves all clusters of its kind and must be thread-safe.
 */
public interface UpstreamConnector extends InboundConnector, OutboundConnector {
    /**
     * Checks the settings that only the broker's client understands, without connecting.
     *
     * @throws ConfigException if a setting is unknown, is malformed or would break a delivery guarantee
     */
    void validate(ClusterSettings cluster);

    /** Returns the names of the cluster's {@code client.*} settings that are accepted but have no effect. */
    default List<String> ignoredClientSettings(ClusterSettings cluster) {
        return List.of();
    }

    /**
     * Returns a subscriber that sends batches to a cluster. A cluster has one subscription at a time. Completing the
     * stream closes its connections without waiting for acks. The subscriber's methods must not block.
     *
     * <ul>
     *   <li>Each topic begins with a probe, and its batches follow only after the probe's ack.
     *   <li>The subscriber stores each topic's messages in order, and acks a batch once the cluster has stored it.
     *   <li>It enforces its own timeouts, and may retry for a few seconds. After that it nacks, because an unanswered
     *       batch uses a part of the window that all topics share.
     *   <li>After a nack whose scope is a topic, the subscriber discards all unacknowledged batches of that topic
     *       without an answer, and also those that arrive before the topic's next probe. Other topics go on.
     *   <li>After any other nack, it stores and acks nothing more.
     *   <li>After either kind of nack, all unacknowledged messages are sent again, possibly in differently cut batches.
     * </ul>
     *
     * @param channel made by {@link ChannelConfig#outgoing}
     */
    @Override
    Flow.Subscriber<Message<OutboundBatch>> getSubscriber(Config channel);

    /**
     * Returns the endless stream of a topic's pages, starting at a checkpoint. Each subscription is one connection, and
     * cancelling the subscription closes it. A request may block the subscriber's thread until the page has been read.
     * The stream fails with an {@link UpstreamException} or a {@link CheckpointOutdatedException}.
     *
     * @param channel made by {@link ChannelConfig#incoming}
     */
    @Override
    Multi<Message<InboundPage>> getPublisher(Config channel);

    /**
     * Returns whether readers that start at these two checkpoints of one topic return the same messages, and know the
     * same of missed deletes. Their mirrors can then share one reader. Neither checkpoint is empty.
     */
    boolean isSamePosition(byte[] checkpoint, byte[] other);

    /**
     * Opens a connection to the cluster's status topic.
     *
     * @throws UpstreamException if the client cannot be created
     */
    StatusPublisher openStatusPublisher(ClusterContext context);

    /** Returns the steps of {@code sluice check} for a cluster, without connecting yet. */
    ClusterInspector newInspector(ClusterSettings cluster, String agentName);

    /** Returns whether an empty value, and not only a null value, deletes a key in the broker's compacted topics. */
    boolean emptyValueDeletes();

    /** Returns whether a cluster may set {@code delivery=exactly-once}. */
    boolean supportsExactlyOnce();
}
