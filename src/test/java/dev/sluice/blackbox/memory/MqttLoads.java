package dev.sluice.blackbox.memory;

import static dev.sluice.blackbox.memory.Clients.repeat;
import static dev.sluice.blackbox.memory.Clients.untilAccepted;
import static dev.sluice.testing.Harness.rounds;

import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.mqtt.MqttPackets;
import dev.sluice.testing.mqtt.RawMqttClient;
import dev.sluice.testing.mqtt.ReceivedPacket;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;

/** The largest loads on the MQTT listener. */
final class MqttLoads {
    static final List<String> SETTINGS = List.of(
            "sluice.mqtt.enabled=true", "sluice.topic.mqtt.clusters=none", "sluice.topic.mqtt.local-retention=1s");

    private static final int VERSION = 5;
    private static final int FIRST_ERROR_CODE = 0x80;

    private final AgentProcess agent;
    private final int idleClients;
    private final int messageBytes;

    MqttLoads(AgentProcess agent, int idleClients, int messageBytes) {
        this.agent = agent;
        this.idleClients = idleClients;
        this.messageBytes = messageBytes;
    }

    /**
     * Every tenth client also stops in the middle of a packet. The clients leave after a while, because the largest
     * requests are refused for as long as the most connections and the most topics exist together.
     */
    void connectMany() {
        byte[] unfinished = Arrays.copyOf(MqttPackets.publish(VERSION, 1, 0, 1, "idle", new byte[16_000]), 15_000);
        try (StalledClients idle = new StalledClients(agent)) {
            for (int i = 0; i < idleClients; i++) {
                byte[] connect = connect("idle-" + i).bytes();
                idle.mqtt(i % 10 == 0 ? MqttPackets.fields(connect, unfinished) : connect);
            }
            LockSupport.parkNanos(Duration.ofSeconds(rounds(10, 30)).toNanos());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Publishes messages of the largest size, and many small ones, to subscribers that do not read. */
    void publishToStalledSubscribers(StalledClients stalled, Random random) {
        for (int i = 0; i < rounds(50, 400); i++) {
            stalled.mqtt(MqttPackets.fields(
                    connect("subscriber-" + i).bytes(),
                    MqttPackets.packet(
                            MqttPackets.SUBSCRIBE,
                            2,
                            MqttPackets.int16(1),
                            MqttPackets.properties(VERSION),
                            i % 10 == 0 ? "large" : "small",
                            1)));
        }
        byte[] large = Payloads.binary(messageBytes - 100, random);
        byte[] small = Payloads.binary(10_000, random);
        repeat(rounds(2, 8), i -> {
            publish("publisher-" + i, "large", large, 1);
            publish("publisher-" + i, "small", small, 50);
        });
    }

    private void publish(String clientId, String topic, byte[] payload, int count) {
        untilAccepted(agent, () -> {
            try (RawMqttClient client = new RawMqttClient(agent.mqttPort, VERSION)) {
                requireSuccess(client.send(connect(clientId).bytes()).read(), MqttPackets.CONNACK);
                for (int id = 1; id <= count; id++) {
                    client.send(MqttPackets.publish(VERSION, 1, 0, id, topic, payload));
                    requireSuccess(client.read(), MqttPackets.PUBACK);
                }
                return count;
            }
        });
    }

    private static void requireSuccess(ReceivedPacket answer, int type) throws IOException {
        if (answer == null || answer.type() != type || answer.code() >= FIRST_ERROR_CODE) {
            throw new IOException("turned away with " + answer);
        }
    }

    static MqttPackets.Connect connect(String clientId) {
        return new MqttPackets.Connect(VERSION, clientId).keepAlive(0);
    }
}
