package dev.sluice.monitor.mqtt;

import dev.sluice.monitor.format.PrometheusWriter;
import dev.sluice.mqtt.ConnectedClient;
import dev.sluice.mqtt.MqttCounters;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * The MQTT listener's figures. The counts begin at the agent's start.
 *
 * @param clients how many are connected
 * @param waitingClients those whose messages wait for room in the store
 * @param sent the messages that were sent to subscribers
 * @param dropped the messages that were dropped, by reason
 * @param protocolErrors the connections that were closed for a packet that broke the protocol
 */
public record MqttStatus(
        long clients,
        long waitingClients,
        long stored,
        long sent,
        Map<String, Long> dropped,
        long refusedConnections,
        long protocolErrors) {
    public static MqttStatus of(MqttCounters counters) {
        Map<String, Long> dropped = new LinkedHashMap<>();
        for (MqttCounters.Reason reason : MqttCounters.Reason.values()) {
            dropped.put(reason.toString(), counters.droppedCount(reason));
        }
        Collection<ConnectedClient> clients = counters.clients().values();
        return new MqttStatus(
                clients.size(),
                clients.stream().filter(ConnectedClient::isWaiting).count(),
                counters.storedCount(),
                counters.sentCount(),
                dropped,
                counters.refusedConnectionCount(),
                counters.protocolErrorCount());
    }

    public void addMetrics(PrometheusWriter out) {
        out.scope("sluice_mqtt_")
                .add("clients", "Connected MQTT clients.", clients)
                .add("waiting_clients", "Clients whose messages wait for room in the store.", waitingClients)
                .add("stored_messages_total", "Messages stored from MQTT clients.", stored)
                .add("sent_messages_total", "Messages sent to MQTT subscribers.", sent)
                .add("refused_connections_total", "Connections that were refused.", refusedConnections)
                .add("protocol_errors_total", "Connections that were closed for a bad packet.", protocolErrors);
        dropped.forEach((reason, count) -> out.scope("sluice_mqtt_", "reason", reason)
                .add(
                        "dropped_messages_total",
                        "MQTT messages that were dropped. An upper bound for evicted and session-ended.",
                        count));
    }
}
