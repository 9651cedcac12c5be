package dev.sluice.upstream.pulsar;

import dev.sluice.config.ClusterSettings;
import dev.sluice.forward.ClusterContexts;
import dev.sluice.forward.OutboundBatch;
import io.smallrye.reactive.messaging.connector.OutboundConnector;
import jakarta.enterprise.context.ApplicationScoped;
import java.util.concurrent.Flow;
import org.eclipse.microprofile.config.Config;
import org.eclipse.microprofile.reactive.messaging.Message;
import org.eclipse.microprofile.reactive.messaging.spi.Connector;

/** Each subscriber is one connection to one cluster. */
@ApplicationScoped
@Connector("sluice-pulsar")
public class PulsarConnector implements OutboundConnector {
    private final ClusterContexts contexts;

    public PulsarConnector(ClusterContexts contexts) {
        this.contexts = contexts;
    }

    /** Refuses {@code client.*} settings that are unknown or malformed. */
    public static void check(ClusterSettings settings) {
        PulsarClientConfig.withoutCredentials(settings);
    }

    @Override
    public Flow.Subscriber<Message<OutboundBatch>> getSubscriber(Config channel) {
        return new PulsarProducerSession(contexts.of(channel));
    }
}
