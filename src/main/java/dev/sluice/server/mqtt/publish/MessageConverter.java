package dev.sluice.server.mqtt.publish;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.config.LiveSettings;
import dev.sluice.config.mqtt.MqttRule;
import dev.sluice.config.mqtt.Routes;
import dev.sluice.message.Header;
import dev.sluice.message.Message;
import dev.sluice.message.internal.RawMessageBuilder;
import dev.sluice.message.internal.mqtt.MqttHeaders;
import dev.sluice.message.internal.text.SluiceHeaders;
import dev.sluice.server.ReservedHeaders;
import dev.sluice.server.access.Client;
import dev.sluice.server.mqtt.outbound.Outbound;
import dev.sluice.server.mqtt.protocol.PropertyValues;
import io.netty.handler.codec.mqtt.MqttProperties;
import io.netty.handler.codec.mqtt.MqttProperties.MqttPropertyType;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Routes publications, checks the right to publish them, and converts them to messages. See {@link MqttHeaders}. */
final class MessageConverter {
    private static final byte[] TRUE = SluiceHeaders.bytes(true);

    /** A message and the topic that it goes to. */
    record Routed(String topic, Message message, boolean retain) {}

    /** One client. Its messages mostly have the same headers, so those of the last plain one are kept. */
    static final class Sender {
        private final String clientId;
        private int lastQos = -1;
        private List<Header> lastHeaders = List.of();

        Sender(String clientId) {
            this.clientId = clientId;
        }
    }

    private final LiveSettings settings;
    private final Outbound outbound;
    private final RawMessageBuilder builder = new RawMessageBuilder();

    MessageConverter(LiveSettings settings, Outbound outbound) {
        this.settings = settings;
        this.outbound = outbound;
    }

    /**
     * The message shares the publication's payload.
     *
     * @throws RefusedException if the client may not publish it
     * @throws InvalidMessageException if a reserved property has a bad value
     */
    Routed convert(Publication publication, Sender sender, Client client) {
        String mqttTopic = publication.mqttTopic();
        Routes routes = settings.get().mqtt().routes();
        MqttRule rule = routes.ruleOf(mqttTopic);
        String topic = rule == null ? routes.defaultTopic() : rule.topicOf(mqttTopic);
        client.checkWrite(topic);
        outbound.checkPublish(mqttTopic);

        builder.rawValue(publication.payload())
                .rawKey((rule == null ? mqttTopic : rule.keyOf(mqttTopic)).getBytes(UTF_8));
        boolean isPlain = rule == null
                && !publication.retain()
                && publication.properties().isEmpty();
        try {
            if (isPlain && publication.qos() == sender.lastQos) {
                builder.headers(sender.lastHeaders);
            } else {
                addHeaders(publication, sender.clientId, rule != null);
            }
            Message message = builder.build();
            if (isPlain) {
                sender.lastQos = publication.qos();
                sender.lastHeaders = message.getHeaders();
            }
            return new Routed(topic, message, publication.retain());
        } finally {
            // The payload may be megabytes, which the builder must not keep.
            builder.reset();
        }
    }

    private void addHeaders(Publication publication, String clientId, boolean isRouted) {
        MqttProperties properties = publication.properties();
        if (isRouted) {
            addText(MqttHeaders.TOPIC, publication.mqttTopic());
        }
        if (publication.retain()) {
            builder.rawHeader(MqttHeaders.RETAIN, TRUE);
        }
        addNumber(MqttHeaders.EXPIRY, properties, MqttPropertyType.PUBLICATION_EXPIRY_INTERVAL);
        addNumber(MqttHeaders.PAYLOAD_FORMAT, properties, MqttPropertyType.PAYLOAD_FORMAT_INDICATOR);
        addText(MqttHeaders.CONTENT_TYPE, PropertyValues.text(properties, MqttPropertyType.CONTENT_TYPE));
        addText(MqttHeaders.RESPONSE_TOPIC, PropertyValues.text(properties, MqttPropertyType.RESPONSE_TOPIC));
        byte[] correlationData = PropertyValues.bytes(properties, MqttPropertyType.CORRELATION_DATA);
        if (correlationData != null) {
            builder.rawHeader(MqttHeaders.CORRELATION_DATA, correlationData);
        }
        addText(MqttHeaders.CLIENT_ID, clientId);
        addText(MqttHeaders.QOS, Integer.toString(publication.qos()));
        for (MqttProperties.StringPair property : PropertyValues.userProperties(properties)) {
            ReservedHeaders.apply(builder, property.key, property.value.getBytes(UTF_8));
        }
    }

    private void addNumber(String name, MqttProperties properties, MqttPropertyType type) {
        long number = PropertyValues.number(properties, type, -1);
        addText(name, number < 0 ? null : Long.toString(number));
    }

    private void addText(String name, @Nullable String text) {
        if (text != null) {
            builder.rawHeader(name, text.getBytes(UTF_8));
        }
    }
}
