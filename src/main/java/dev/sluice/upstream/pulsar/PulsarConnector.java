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
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Flow;
import org.eclipse.microprofile.config.Config;
import org.eclipse.microprofile.reactive.messaging.Message;
import org.eclipse.microprofile.reactive.messaging.spi.Connector;

/** The connector for clusters with {@code type=pulsar}. */
@Connector("sluice-pulsar")
public final class PulsarConnector implements UpstreamConnector {
    /** What is known of each cluster's link outlives its connections. */
    private final Map<ClusterContext, ResponseTimeout> timeouts = new ConcurrentHashMap<>();

    @Override
    public void validate(ClusterSettings cluster) {
        PulsarClientConfig.withoutCredentials(cluster);
    }

    @Override
    public Flow.Subscriber<Message<OutboundBatch>> getSubscriber(Config channel) {
        ClusterContext context = channel.unwrap(ClusterContext.class);
        ResponseTimeout timeout = timeouts.computeIfAbsent(
                context, unused -> new ResponseTimeout(context.settings().requestTimeoutMillis()));
        return new PulsarProducerSession(context, timeout);
    }

    @Override
    public Multi<Message<InboundPage>> getPublisher(Config channel) {
        return TopicPoller.pages(channel, PulsarTopicReader::new);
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
