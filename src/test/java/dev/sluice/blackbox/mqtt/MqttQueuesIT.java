package dev.sluice.blackbox.mqtt;

import static dev.sluice.blackbox.mqtt.Subscribers.dropped;
import static dev.sluice.blackbox.mqtt.Subscribers.receive;
import static dev.sluice.testing.mqtt.MqttPackets.PUBACK;
import static dev.sluice.testing.mqtt.MqttPackets.PUBCOMP;
import static dev.sluice.testing.mqtt.MqttPackets.PUBLISH;
import static dev.sluice.testing.mqtt.MqttPackets.PUBREC;
import static dev.sluice.testing.mqtt.MqttPackets.PUBREL;
import static dev.sluice.testing.mqtt.MqttPackets.RECEIVE_MAXIMUM;
import static dev.sluice.testing.mqtt.MqttPackets.RETAIN;
import static dev.sluice.testing.mqtt.MqttPackets.ack;
import static dev.sluice.testing.mqtt.MqttPackets.int16;
import static dev.sluice.testing.mqtt.MqttPackets.packet;
import static dev.sluice.testing.mqtt.MqttPackets.publish;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.Expensive;
import dev.sluice.testing.Harness;
import dev.sluice.testing.mqtt.MqttPackets.Connect;
import dev.sluice.testing.mqtt.RawMqttClient;
import dev.sluice.testing.mqtt.ReceivedPacket;
import dev.sluice.testing.power.CutsPower;
import dev.sluice.testing.power.PowerCuts;
import java.math.BigInteger;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Sessions' queues and retained messages through kills, power cuts and a full store. */
@Expensive
class MqttQueuesIT {
    private static final String[] NOTHING_KEPT = {
        "sluice.mqtt.enabled=true", "sluice.topic.mqtt.clusters=none", "sluice.topic.mqtt.local-retention=0"
    };

    /** A subscriber that keeps its side of the session, and reads until its connection ends. */
    private static final class Subscriber {
        final String id;
        final List<Integer> numbers = new CopyOnWriteArrayList<>();
        private final Set<Integer> awaitingRelease = new HashSet<>();

        Subscriber(AgentProcess agent, String id, int qos) {
            this.id = id;
            RawMqttClient client = connect(agent);
            assertThat(client.subscribe("counter", qos)).isEqualTo(qos);
            client.disconnect();
        }

        RawMqttClient connect(AgentProcess agent) {
            return RawMqttClient.connect(
                    agent.mqttPort, new Connect(5, id).persistent().properties(RECEIVE_MAXIMUM, int16(10)));
        }

        CompletableFuture<?> read(AgentProcess agent) {
            RawMqttClient client = connect(agent);
            assertThat(client.connAck().sessionPresent()).isTrue();
            return inBackground(
                    client,
                    () -> Stream.generate(client::read)
                            .takeWhile(Objects::nonNull)
                            .forEach(packet -> client.send(answer(packet))));
        }

        private byte[] answer(ReceivedPacket packet) {
            if (packet.type() == PUBREL) {
                awaitingRelease.remove(packet.id());
                return ack(PUBCOMP, packet.id());
            }
            if (packet.qos() == 1 || awaitingRelease.add(packet.id())) {
                numbers.add(Integer.parseInt(packet.payload()));
            }
            return ack(packet.qos() == 1 ? PUBACK : PUBREC, packet.id());
        }
    }

    private final List<Integer> acknowledged = new CopyOnWriteArrayList<>();
    private int next;

    /** A write to a killed agent ends the work. */
    private static CompletableFuture<?> inBackground(RawMqttClient client, Runnable work) {
        return CompletableFuture.runAsync(
                () -> {
                    try (client) {
                        work.run();
                    } catch (IllegalStateException e) {
                        assertThat(e).hasCauseInstanceOf(SocketException.class);
                    }
                },
                task -> new Thread(task).start());
    }

    /** Publishes retained numbers at QoS 2, each once, until the connection ends or the count is reached. */
    private CompletableFuture<?> publishNumbers(AgentProcess agent, int count) {
        RawMqttClient client = RawMqttClient.connect(agent.mqttPort, 5, "publisher");
        return inBackground(client, () -> {
            for (int i = 0; i < count; i++) {
                int number = next++;
                byte[] payload = Integer.toString(number).getBytes(UTF_8);
                if (client.send(publish(5, 2, RETAIN, 1, "counter", payload)).read() == null) {
                    return;
                }
                acknowledged.add(number);
                if (client.send(ack(PUBREL, 1)).read() == null) {
                    return;
                }
            }
        });
    }

    @Test
    @CutsPower
    void killsAndPowerCutsLoseNothingAndRepeatNothingAtQos2() throws Exception {
        AgentProcess agent = new AgentProcess();
        try (PowerCuts cuts = new PowerCuts(PowerCuts.Kind.MQTT_SESSIONS, agent)) {
            agent.configure(Stream.concat(
                            Stream.of(NOTHING_KEPT), Stream.of(cuts.disk.storeSetting(), "sluice.store.max-size=40M"))
                    .toList());
            agent.start();
            Subscriber exactlyOnce = new Subscriber(agent, "exactly-once", 2);
            Subscriber atLeastOnce = new Subscriber(agent, "at-least-once", 1);
            Subscriber away = new Subscriber(agent, "away", 2);
            for (int round = 0; cuts.areLeft(); round++) {
                int before = acknowledged.size();
                List<CompletableFuture<?>> work = List.of(
                        exactlyOnce.read(agent), atLeastOnce.read(agent), publishNumbers(agent, Integer.MAX_VALUE));
                Harness.eventually(() -> assertThat(acknowledged.size()).isGreaterThan(before));
                if (round % 3 == 0) {
                    cuts.killWithin(100, PowerCuts.COMMIT);
                } else {
                    cuts.cutWithin(100, PowerCuts.COMMIT, agent::awaitExit);
                }
                work.forEach(CompletableFuture::join);
                assertThat(retainedNumber(agent.start()))
                        .isBetween(acknowledged.get(acknowledged.size() - 1), next - 1);
            }
            publishNumbers(agent, 1).join();
            for (Subscriber subscriber : List.of(exactlyOnce, atLeastOnce, away)) {
                var unused = subscriber.read(agent);
                Harness.eventually(() -> assertThat(subscriber.numbers).contains(next - 1));
            }
            assertThat(new HashSet<>(away.numbers).containsAll(acknowledged)).isTrue();
            assertThat(away.numbers).isSorted().doesNotHaveDuplicates();
            assertThat(exactlyOnce.numbers).isEqualTo(away.numbers);
            assertThat(atLeastOnce.numbers.stream().distinct().toList()).isEqualTo(away.numbers);
            Harness.printFigure("%d MQTT messages through kills and power cuts: %d repeated at QoS 1"
                    .formatted(away.numbers.size(), atLeastOnce.numbers.size() - away.numbers.size()));
        }
    }

    private static int retainedNumber(AgentProcess agent) {
        try (RawMqttClient client = RawMqttClient.connect(agent.mqttPort, 4, "retained")) {
            client.subscribe("#", 0);
            return Integer.parseInt(client.expect(PUBLISH).payload());
        }
    }

    @Test
    void theWillOfTheLastRunReachesItsSubscriberUnderOtherRules() throws Exception {
        try (AgentProcess agent = AgentProcess.with(List.of(NOTHING_KEPT), List.of("sluice.mqtt.topic=before"))) {
            Connect watcher = new Connect(4, "watcher").persistent();
            RawMqttClient.connect(agent.mqttPort, watcher).subscribe("wills/#", 1);
            RawMqttClient device = RawMqttClient.connect(
                    agent.mqttPort, new Connect(4, "device").will("wills/device", "gone", 1, false));
            agent.kill().configure(List.of(NOTHING_KEPT)).start();
            device.close();

            try (RawMqttClient back = RawMqttClient.connect(agent.mqttPort, watcher)) {
                assertThat(Subscribers.receiveText(back, 1)).containsExactly("wills/device=gone");
            }
        }
    }

    @Test
    void aDeclaredSessionHoldsSendersBackAndLosesNothing() throws Exception {
        List<String> limit = List.of("sluice.topic.mqtt.max-size=64K");
        try (AgentProcess agent = AgentProcess.with(List.of(NOTHING_KEPT), limit)) {
            Connect scada = new Connect(4, "scada-1").persistent();
            RawMqttClient client = RawMqttClient.connect(agent.mqttPort, scada);
            client.subscribe("noise", 1);
            client.disconnect();
            Random random = new Random(1);
            Supplier<String> noise = () -> new BigInteger(80_000, random).toString(16);
            List<String> sent = new ArrayList<>(List.of(noise.get()));
            agent.send("mqtt?key=noise", sent.get(0));
            agent.configure(Stream.of(List.of(NOTHING_KEPT), limit, List.of("sluice.mqtt.declared-sessions=scada-*"))
                    .flatMap(List::stream)
                    .toList());
            assertThat(agent.post("/v1/reload", "").status()).isEqualTo(200);

            for (String value = noise.get();
                    agent.post("/v1/topics/mqtt?key=noise", value).status() == 200;
                    value = noise.get()) {
                sent.add(value);
                assertThat(sent).hasSizeLessThan(20);
            }
            agent.stop().start();
            assertThat(agent.post("/v1/topics/mqtt?key=noise", noise.get()).status())
                    .isNotEqualTo(200);
            assertThat(agent.cli("status").out()).contains("mqtt:scada-1");

            try (RawMqttClient back = RawMqttClient.connect(agent.mqttPort, scada)) {
                assertThat(receive(back, sent.size()))
                        .map(ReceivedPacket::payload)
                        .isEqualTo(sent);
                assertThat(RawMqttClient.connect(agent.mqttPort, 5, "sender").publish(1, 0, "other", noise.get()))
                        .isZero();
            }
            assertThat(dropped(agent, "evicted")).isZero();
        }
    }

    @Test
    void aSlowSubscriberThatIsConnectedHoldsSendersBackAndLosesNothing() throws Exception {
        try (AgentProcess agent = AgentProcess.with(List.of(NOTHING_KEPT), List.of("sluice.topic.mqtt.max-size=64K"));
                RawMqttClient slow = RawMqttClient.connect(
                        agent.mqttPort, new Connect(5, "slow").persistent().properties(RECEIVE_MAXIMUM, int16(1)));
                RawMqttClient publisher = RawMqttClient.connect(agent.mqttPort, 4, "publisher")) {
            slow.subscribe("noise", 1);
            Random random = new Random(1);
            List<String> values = Stream.generate(() -> new BigInteger(80_000, random).toString(16))
                    .limit(12)
                    .toList();
            CompletableFuture<?> sent =
                    inBackground(publisher, () -> values.forEach(value -> publisher.publish(1, 0, "noise", value)));
            Harness.eventually(() -> assertThat(agent.cli("status").out()).contains("mqtt:slow", "waiting for room"));

            assertThat(receive(slow, values.size()))
                    .map(ReceivedPacket::payload)
                    .isEqualTo(values);
            sent.get();
            assertThat(dropped(agent, "evicted")).isZero();
        }
    }

    @Test
    void retainedMessagesThatFillTheStoreCanBeDeletedWhileOthersWait() throws Exception {
        try (AgentProcess agent = AgentProcess.with(List.of(NOTHING_KEPT), List.of("sluice.store.max-size=8M"));
                RawMqttClient filler = RawMqttClient.connect(agent.mqttPort, 4, "filler")) {
            Random random = new Random(1);
            int count = 90;
            CompletableFuture<?> sent = CompletableFuture.runAsync(
                    () -> {
                        for (int i = 0; i < count; i++) {
                            byte[] noise = new byte[100_000];
                            random.nextBytes(noise);
                            filler.send(publish(4, 1, RETAIN, 1, "state/" + i, noise))
                                    .expect(PUBACK);
                        }
                    },
                    task -> new Thread(task).start());
            Harness.eventually(() -> assertThat(agent.status().object("mqtt").number("waitingClients"))
                    .isOne());

            RawMqttClient operator = RawMqttClient.connect(agent.mqttPort, 4, "operator");
            Harness.eventually(() -> {
                operator.send(IntStream.range(0, count)
                        .mapToObj(i -> publish(4, 1, RETAIN, i + 1, "state/" + i, new byte[0]))
                        .toArray(byte[][]::new));
                IntStream.range(0, count).forEach(i -> operator.expect(PUBACK));
                assertThat(sent).isCompleted();
            });
        }
    }

    @Test
    void aQueueGivesWayToSendersAndWhatItLosesIsCounted() throws Exception {
        try (AgentProcess agent = AgentProcess.with(List.of(NOTHING_KEPT), List.of("sluice.store.max-size=8M"));
                RawMqttClient publisher = RawMqttClient.connect(agent.mqttPort, 4, "publisher")) {
            Connect device = new Connect(4, "device").persistent();
            RawMqttClient client = RawMqttClient.connect(agent.mqttPort, device);
            client.subscribe("noise", 1);
            client.subscribe("$SYS/sluice/missed", 1);
            client.disconnect();
            byte[] noise = new byte[75_000];
            Random random = new Random(1);
            int count = 130;
            for (int i = 0; i < count; i++) {
                random.nextBytes(noise);
                publisher.publish(1, 0, "noise", i + " " + Base64.getEncoder().encodeToString(noise));
            }
            assertThat(agent.cli("subscription", "list").out()).contains("mqtt:device", "up to ");

            RawMqttClient back = RawMqttClient.connect(agent.mqttPort, device);
            ReceivedPacket notice = receive(back, 1).get(0);
            List<Integer> numbers = new ArrayList<>();
            while (!numbers.contains(count - 1)) {
                numbers.add(Integer.parseInt(receive(back, 1).get(0).payload().split(" ", 2)[0]));
            }
            assertThat(numbers).isSorted().hasSizeLessThan(count);
            assertThat(dropped(agent, "evicted")).isEqualTo(count - numbers.size());
            assertThat(notice.topic() + "=" + notice.payload())
                    .isEqualTo("$SYS/sluice/missed=" + (count - numbers.size()));
            back.disconnect();
            Harness.eventually(() -> assertThat(
                            agent.delete("/v1/subscriptions/mqtt:device").status())
                    .isEqualTo(200));
            try (RawMqttClient again = RawMqttClient.connect(agent.mqttPort, device)) {
                assertThat(again.connAck().sessionPresent()).isFalse();
            }
        }
    }
}
