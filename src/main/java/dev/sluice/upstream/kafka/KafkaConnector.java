package dev.sluice.upstream.kafka;

import dev.sluice.config.ClusterSettings;
import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.ClusterInspector;
import dev.sluice.upstream.InboundPage;
import dev.sluice.upstream.OutboundBatch;
import dev.sluice.upstream.StatusPublisher;
import dev.sluice.upstream.TopicPoller;
import dev.sluice.upstream.UpstreamConnector;
import dev.sluice.upstream.kafka.client.CompressionFallback;
import dev.sluice.upstream.kafka.client.KafkaClientConfig;
import dev.sluice.upstream.kafka.mirror.KafkaTopicReader;
import dev.sluice.upstream.kafka.produce.KafkaSessionFactory;
import io.smallrye.mutiny.Multi;
import java.util.List;
import java.util.concurrent.Flow;
import org.eclipse.microprofile.config.Config;
import org.eclipse.microprofile.reactive.messaging.Message;
import org.eclipse.microprofile.reactive.messaging.spi.Connector;

/** The connector for clusters with {@code type=kafka}. */
@Connector("sluice-kafka")
public final class KafkaConnector implements UpstreamConnector {

    @Override
    public void validate(ClusterSettings cluster) {
        KafkaClientConfig.check(cluster);
    }

    @Override
    public List<String> ignoredClientSettings(ClusterSettings cluster) {
        return KafkaClientConfig.ignoredSettings(cluster);
    }

    @Override
    public Flow.Subscriber<Message<OutboundBatch>> getSubscriber(Config channel) {
        ClusterContext context = channel.unwrap(ClusterContext.class);
        CompressionFallback compression = compressionOf(context);
        return context.attachment(KafkaSessionFactory.class, () -> new KafkaSessionFactory(context, compression))
                .newSession();
    }

    @Override
    public Multi<Message<InboundPage>> getPublisher(Config channel) {
        return TopicPoller.pages(channel, KafkaTopicReader::new);
    }

    @Override
    public boolean isSamePosition(byte[] checkpoint, byte[] other) {
        return KafkaTopicReader.isSamePosition(checkpoint, other);
    }

    @Override
    public StatusPublisher openStatusPublisher(ClusterContext context) {
        return new KafkaStatusPublisher(context, compressionOf(context));
    }

    private static CompressionFallback compressionOf(ClusterContext context) {
        return context.attachment(CompressionFallback.class, () -> new CompressionFallback(context.settings()));
    }

    @Override
    public ClusterInspector newInspector(ClusterSettings cluster, String agentName) {
        return new KafkaInspector(cluster, agentName);
    }

    @Override
    public boolean emptyValueDeletes() {
        return false;
    }

    @Override
    public boolean supportsExactlyOnce() {
        return true;
    }
}
