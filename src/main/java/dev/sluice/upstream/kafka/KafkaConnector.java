package dev.sluice.upstream.kafka;

import dev.sluice.config.ClusterSettings;
import dev.sluice.forward.ClusterContext;
import dev.sluice.forward.ClusterContexts;
import dev.sluice.forward.OutboundBatch;
import io.smallrye.reactive.messaging.connector.OutboundConnector;
import jakarta.enterprise.context.ApplicationScoped;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Flow;
import org.eclipse.microprofile.config.Config;
import org.eclipse.microprofile.reactive.messaging.Message;
import org.eclipse.microprofile.reactive.messaging.spi.Connector;

/** Each subscriber is one connection to one cluster. */
@ApplicationScoped
@Connector("sluice-kafka")
public class KafkaConnector implements OutboundConnector {
    private final ClusterContexts contexts;
    private final Map<ClusterContext, BrokerEstimates> estimates = new ConcurrentHashMap<>();
    private final Map<ClusterContext, TransactionJournal> journals = new ConcurrentHashMap<>();

    public KafkaConnector(ClusterContexts contexts) {
        this.contexts = contexts;
    }

    /** Refuses {@code client.*} settings that are unknown, malformed or would break a promise. */
    public static void check(ClusterSettings settings) {
        KafkaClientConfig.check(settings);
    }

    @Override
    public Flow.Subscriber<Message<OutboundBatch>> getSubscriber(Config channel) {
        ClusterContext context = contexts.of(channel);
        return new KafkaProducerSession(
                context,
                estimates.computeIfAbsent(context, unused -> new BrokerEstimates()),
                context.settings().exactlyOnce() ? journals.computeIfAbsent(context, TransactionJournal::new) : null);
    }
}
