package dev.sluice.pulsar;

import dev.sluice.config.ClusterSettings;
import dev.sluice.forward.Parcel;
import dev.sluice.forward.Uplinks;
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
    private final Uplinks uplinks;

    public PulsarConnector(Uplinks uplinks) {
        this.uplinks = uplinks;
    }

    /** Refuses {@code client.*} settings that are unknown or malformed. */
    public static void check(ClusterSettings settings) {
        ClientSettings.withoutCredentials(settings);
    }

    @Override
    public Flow.Subscriber<Message<Parcel>> getSubscriber(Config channel) {
        return new PulsarSession(uplinks.of(channel));
    }
}
