package dev.sluice.kafka;

import dev.sluice.config.ClusterSettings;
import dev.sluice.forward.Parcel;
import dev.sluice.forward.Uplink;
import dev.sluice.forward.Uplinks;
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
    private final Uplinks uplinks;
    private final Map<Uplink, Lessons> lessons = new ConcurrentHashMap<>();
    private final Map<Uplink, Ledger> ledgers = new ConcurrentHashMap<>();

    public KafkaConnector(Uplinks uplinks) {
        this.uplinks = uplinks;
    }

    /** Refuses {@code client.*} settings that are unknown, malformed or would break a promise. */
    public static void check(ClusterSettings settings) {
        ClientSettings.check(settings);
    }

    @Override
    public Flow.Subscriber<Message<Parcel>> getSubscriber(Config channel) {
        Uplink uplink = uplinks.of(channel);
        return new KafkaSession(
                uplink,
                lessons.computeIfAbsent(uplink, unused -> new Lessons()),
                uplink.settings().exactlyOnce() ? ledgers.computeIfAbsent(uplink, Ledger::new) : null);
    }
}
