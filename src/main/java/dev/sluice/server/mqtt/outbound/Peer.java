package dev.sluice.server.mqtt.outbound;

import dev.sluice.server.access.Session;
import io.netty.channel.Channel;
import io.netty.handler.codec.mqtt.MqttReasonCodes;

/**
 * A client that has logged in, and what it has asked for in its CONNECT packet.
 *
 * @param version the protocol level: 3, 4 or 5
 * @param bridge whether the client is a Mosquitto bridge, whose subscriptions are no-local and retain-as-published
 * @param sessionExpirySeconds before MQTT 5, either 0 or 0xFFFFFFFF
 * @param channel takes Netty's MQTT messages, and encoded packets
 */
public record Peer(
        String clientId,
        int version,
        boolean bridge,
        boolean cleanStart,
        long sessionExpirySeconds,
        int receiveMaximum,
        long maxPacketBytes,

        Session access,
        Channel channel,
        Disconnect disconnect) {
    /** Ends the connection, and logs why. An MQTT 5 client is told the reason. */
    public interface Disconnect {
        void with(MqttReasonCodes.Disconnect code, String reason);
    }
}
