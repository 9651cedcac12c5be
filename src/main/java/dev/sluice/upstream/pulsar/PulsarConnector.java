package dev.sluice.upstream.pulsar;

import dev.sluice.config.ClusterSettings;
import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.ClusterInspector;
import dev.sluice.upstream.InboundPage;
import dev.sluice.upstream.OutboundBatch;
import dev.sluice.upstream.ResponseTimeout;
import dev.sluice.upstream.StatusPublisher;
import dev.sluice.upstream.TopicPoller;
import dev.sluice.upstream.UpstreamConnector;
import dev.sluice.upstream.pulsar.client.PulsarClientConfig;
import dev.sluice.upstream.pulsar.mirror.PulsarTopicReader;
import dev.sluice.upstream.pulsar.produce.PulsarProducerSession;
import io.smallrye.mutiny.Multi;
import java.util.concurrent.Flow;
import org.eclipse.microprofile.config.Config;
import org.eclipse.microprofile.reactive.messaging.Message;
import org.eclipse.microprofile.reactive.messaging.spi.Connector;

/** The connector for clusters with {@code type=pulsar}. */
@Connector("sluice-pulsar")
public final class PulsarConnector implements UpstreamConnector {

    @Override
    public void validate(ClusterSettings cluster) {
        PulsarClientConfig.withoutCredentials(cluster);
    }

    @Override
    public Flow.Subscriber<Message<OutboundBatch>> getSubscriber(Config channel) {
        ClusterContext context = channel.unwrap(ClusterContext.class);
        // What is known of the cluster's link outlives its connections.
        ResponseTimeout timeout = context.attachment(
                ResponseTimeout.class,
                () -> new ResponseTimeout(context.settings().requestTimeoutMillis()));
        return new PulsarProducerSession(context, timeout);
    }

    @Override
    public Multi<Message<InboundPage>> getPublisher(Config channel) {
        return TopicPoller.pages(channel, PulsarTopicReader::new);
    }

    @Override
    public boolean isSamePosition(byte[] checkpoint, byte[] other) {
        return PulsarTopicReader.isSamePosition(checkpoint, other);
    }

    @Override
    public StatusPublisher openStatusPublisher(ClusterContext context) {
        return new PulsarStatusPublisher(context);
    }

    @Override
    public ClusterInspector newInspector(ClusterSettings cluster, String agentName) {
        return new PulsarInspector(cluster);
    }

    @Override
    public boolean emptyValueDeletes() {
        return true;
    }

    @Override
    public boolean supportsExactlyOnce() {
        return false;
    }
}
