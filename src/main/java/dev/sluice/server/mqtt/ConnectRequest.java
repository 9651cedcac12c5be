package dev.sluice.server.mqtt;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.internal.text.Text;
import dev.sluice.server.access.Session;
import dev.sluice.server.mqtt.outbound.Peer;
import dev.sluice.server.mqtt.protocol.DisconnectException;
import dev.sluice.server.mqtt.protocol.PacketDecoder;
import dev.sluice.server.mqtt.protocol.PropertyValues;
import dev.sluice.server.mqtt.publish.Publication;
import io.netty.channel.Channel;
import io.netty.handler.codec.mqtt.MqttConnectMessage;
import io.netty.handler.codec.mqtt.MqttConnectPayload;
import io.netty.handler.codec.mqtt.MqttConnectReturnCode;
import io.netty.handler.codec.mqtt.MqttConnectVariableHeader;
import io.netty.handler.codec.mqtt.MqttProperties;
import io.netty.handler.codec.mqtt.MqttProperties.MqttPropertyType;
import io.netty.handler.codec.mqtt.MqttVersion;
import java.nio.ByteBuffer;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * What a client asks for in a valid CONNECT packet, in the terms of MQTT 5.
 *
 * @param isIdAssigned whether the agent has chosen the client id
 * @param password empty if the client gave none
 */
record ConnectRequest(
        PacketDecoder.Protocol protocol,
        String clientId,
        boolean isIdAssigned,
        String password,
        boolean cleanStart,
        int keepAliveSeconds,
        MqttProperties properties,
        @Nullable Publication will) {
    private static final int MAX_CLIENT_ID_BYTES = 250;
    private static final long NEVER_EXPIRES = 0xFFFF_FFFFL;
    private static final int DEFAULT_RECEIVE_MAXIMUM = 65_535;

    /** @throws DisconnectException if the packet breaks a rule that the decoder has not checked */
    static ConnectRequest of(PacketDecoder.Protocol protocol, MqttConnectMessage packet) {
        MqttConnectVariableHeader header = packet.variableHeader();
        MqttConnectPayload payload = packet.payload();
        boolean isVersion5 = protocol.version() == MqttVersion.MQTT_5;
        if (protocol.version() == MqttVersion.MQTT_3_1_1 && header.hasPassword() && !header.hasUserName()) {
            throw DisconnectException.protocolError("it gave a password without a user name; give any name");
        }
        if (PropertyValues.text(header.properties(), MqttPropertyType.AUTHENTICATION_METHOD) != null) {
            throw new DisconnectException(
                    MqttConnectReturnCode.CONNECTION_REFUSED_BAD_AUTHENTICATION_METHOD,
                    "it asked for enhanced authentication; give a token as the password");
        }
        if (PropertyValues.bytes(header.properties(), MqttPropertyType.AUTHENTICATION_DATA) != null) {
            throw DisconnectException.protocolError("it sent authentication data without a method");
        }
        String clientId = payload.clientIdentifier();
        if (clientId.isEmpty() && !isVersion5 && !header.isCleanSession()) {
            throw badClientId("a persistent session needs a client id");
        }
        if (clientId.getBytes(UTF_8).length > MAX_CLIENT_ID_BYTES) {
            throw badClientId("a client id has at most " + MAX_CLIENT_ID_BYTES + " bytes");
        }
        return new ConnectRequest(
                protocol,
                clientId.isEmpty() ? "auto-" + UUID.randomUUID() : clientId,
                clientId.isEmpty(),
                header.hasPassword() ? new String(payload.passwordInBytes(), UTF_8) : "",
                header.isCleanSession(),
                header.keepAliveTimeSeconds(),
                header.properties(),
                willOf(protocol.version(), header, payload));
    }

    private static DisconnectException badClientId(String reason) {
        return new DisconnectException(MqttConnectReturnCode.CONNECTION_REFUSED_CLIENT_IDENTIFIER_NOT_VALID, reason);
    }

    private static @Nullable Publication willOf(
            MqttVersion version, MqttConnectVariableHeader header, MqttConnectPayload payload) {
        if (!header.isWillFlag()) {
            if (version != MqttVersion.MQTT_3_1 && (header.willQos() != 0 || header.isWillRetain())) {
                throw DisconnectException.protocolError("it gave the QoS or the retain flag of a will, and no will");
            }
            return null;
        }
        // The codec leaves out a will's topic that has more than 32,767 bytes.
        if (header.willQos() > 2 || payload.willTopic() == null) {
            throw DisconnectException.protocolError("its will has the QoS 3, or a topic that is too long");
        }
        return new Publication(
                payload.willTopic(),
                header.willQos(),
                header.isWillRetain(),
                payload.willProperties(),
                ByteBuffer.wrap(payload.willMessageInBytes()));
    }

    Peer toPeer(Session access, Channel channel, Peer.Disconnect disconnect) {
        boolean neverExpires = protocol.version() != MqttVersion.MQTT_5 && !cleanStart;
        return new Peer(
                clientId,
                protocol.version().protocolLevel(),
                protocol.isBridge(),
                cleanStart,
                PropertyValues.number(
                        properties, MqttPropertyType.SESSION_EXPIRY_INTERVAL, neverExpires ? NEVER_EXPIRES : 0),
                (int) PropertyValues.number(properties, MqttPropertyType.RECEIVE_MAXIMUM, DEFAULT_RECEIVE_MAXIMUM),
                PropertyValues.number(properties, MqttPropertyType.MAXIMUM_PACKET_SIZE, Integer.MAX_VALUE),
                access,
                channel,
                disconnect);
    }

    String versionName() {
        return switch (protocol.version()) {
            case MQTT_3_1 -> "3.1";
            case MQTT_3_1_1 -> "3.1.1";
            case MQTT_5 -> "5";
        };
    }

    @Override
    public String toString() {
        return "CONNECT of " + Text.quote(clientId);
    }
}
