package dev.sluice.mqtt.delivery;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.intake.AppendRequest;
import dev.sluice.intake.AppendRequestBuilder;
import dev.sluice.message.Message;
import dev.sluice.message.internal.RawMessageBuilder;
import dev.sluice.message.internal.mqtt.MqttHeaders;
import dev.sluice.mqtt.MqttCounters;
import dev.sluice.subscription.SubscriptionFixture;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * The delivery over a real store, which keeps no message that nobody holds. Topics under b/ have a log of their own.
 */
final class DeliveryFixture implements AutoCloseable {
    static final String CONFIGURATION = """
            sluice.mqtt.rule.b.filter=b/#
            sluice.mqtt.rule.b.topic=other
            sluice.topic.*.clusters=none
            sluice.topic.*.local-retention=0
            """;

    final SubscriptionFixture store;
    final MqttCounters counters = new MqttCounters();
    MqttDelivery delivery;
    String configuration;

    DeliveryFixture(Path directory, String more) {
        configuration = CONFIGURATION + more;
        store = new SubscriptionFixture(directory, configuration);
        start();
    }

    void start() {
        delivery = new MqttDelivery(
                store.base.store, store.base.settings, store.subscriptions, store.base.tables, counters);
    }

    /** The store is closed first, so that the last checkpoint fails. */
    void crash() {
        store.crash(configuration);
        delivery.close();
        start();
    }

    /** Stops, runs the action on the closed store, and starts again. */
    void restart(Runnable whileStopped) {
        close();
        whileStopped.run();
        store.open(configuration);
        start();
    }

    /** Stores the messages in one request, as the listener does. */
    void publish(String mqttTopic, int qos, boolean retain, List<String> payloads) {
        String topic = store.base.settings.get().mqtt().routes().topicOf(mqttTopic);
        AppendRequestBuilder builder = store.base.intake.begin(topic, 100);
        List<Message> messages = new ArrayList<>();
        for (String payload : payloads) {
            RawMessageBuilder message = new RawMessageBuilder().key(mqttTopic).value(payload);
            if (retain) {
                message.rawHeader(MqttHeaders.RETAIN, "true".getBytes(UTF_8));
            }
            messages.add(message.rawHeader(MqttHeaders.CLIENT_ID, "publisher".getBytes(UTF_8))
                    .rawHeader(MqttHeaders.QOS, Integer.toString(qos).getBytes(UTF_8))
                    .build());
        }
        messages.forEach(builder::add);
        AppendRequest request = builder.build();
        store.base
                .store
                .update(commit -> {
                    store.base.intake.append(commit, request);
                    delivery.retained().retain(commit, topic, retain ? messages : List.of());
                })
                .join();
    }

    SimulatedClient subscriber(String id, String filter, int qos) {
        SimulatedClient client = new SimulatedClient(id);
        client.connect(delivery);
        client.subscribe(filter, qos);
        return client;
    }

    @Override
    public void close() {
        delivery.close();
        store.close();
    }
}
