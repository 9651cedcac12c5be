package dev.sluice.blackbox.mqtt;

import static dev.sluice.testing.Harness.eventually;
import static dev.sluice.testing.mqtt.MqttPackets.DUP;
import static dev.sluice.testing.mqtt.MqttPackets.PINGRESP;
import static dev.sluice.testing.mqtt.MqttPackets.PUBACK;
import static dev.sluice.testing.mqtt.MqttPackets.PUBLISH;
import static dev.sluice.testing.mqtt.MqttPackets.PUBREC;
import static dev.sluice.testing.mqtt.MqttPackets.RETAIN;
import static dev.sluice.testing.mqtt.MqttPackets.publish;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.Expensive;
import dev.sluice.testing.mqtt.MqttPackets.Connect;
import dev.sluice.testing.mqtt.RawMqttClient;
import java.io.IOException;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The topic "full" has no room until a reload gives it some. */
@Expensive
class MqttFullStoreIT {
    private static final String PADDING = " " + "x".repeat(100);

    private final AgentProcess agent = new AgentProcess();

    private void limitTopicTo(String size) {
        agent.configure(List.of(
                "sluice.mqtt.enabled=true",
                "sluice.mqtt.rule.full.filter=full/#",
                "sluice.mqtt.rule.full.topic=full",
                "sluice.topic.full.max-size=" + size));
    }

    @BeforeEach
    void fillTheTopic() {
        limitTopicTo("2K");
        agent.start();
        while (agent.post("/v1/topics/full?key=filler", "x".repeat(10)).status() == 200) {}
    }

    private void makeRoom() {
        limitTopicTo("none");
        assertThat(agent.post("/v1/reload", "").status()).isEqualTo(200);
    }

    @AfterEach
    void stop() throws IOException {
        agent.close();
    }

    private List<String> stored(String mqttTopic) {
        return agent.stored("full").stream()
                .filter(message -> message.text("key").equals(mqttTopic))
                .map(message -> message.text("value").replace(PADDING, ""))
                .toList();
    }

    private static byte[] message(int qos, int flags, int id, String mqttTopic) {
        return publish(4, qos, flags, id, mqttTopic, (id + PADDING).getBytes(UTF_8));
    }

    private static List<String> numbers(int count) {
        return IntStream.rangeClosed(1, count).mapToObj(String::valueOf).toList();
    }

    @Test
    void aSenderIsHeldBackWithoutLossAndOutlivesItsKeepAlive() throws Exception {
        int count = 3_000;
        RawMqttClient held = RawMqttClient.connect(
                agent.mqttPort, new Connect(4, "held").keepAlive(1).will("wills", "held", 0, false));
        CompletableFuture<?> sent = CompletableFuture.runAsync(() -> held.send(IntStream.rangeClosed(1, count)
                .mapToObj(id -> message(1, 0, id, "full/a"))
                .toArray(byte[][]::new)));

        // The agent answers twice in each interval while it does not read, so these take longer than the keep-alive.
        for (int i = 0; i < 4; i++) {
            held.expect(PINGRESP);
        }
        assertThat(agent.status().object("mqtt").number("waitingClients")).isOne();
        assertThat(RawMqttClient.connect(agent.mqttPort, 4, "other").publish(1, 0, "elsewhere", "goes on"))
                .isZero();
        assertThat(stored("full/a")).isEmpty();

        makeRoom();
        assertThat(Stream.generate(held::read)
                        .filter(packet -> packet.type() != PINGRESP)
                        .limit(count)
                        .map(ack -> "" + ack.id()))
                .isEqualTo(numbers(count));
        sent.get();
        held.disconnect();
        assertThat(stored("full/a")).isEqualTo(numbers(count));
        assertThat(agent.values("mqtt")).containsExactly("goes on");
    }

    @Test
    void aWaitingClientIsStillServedAndItsResendsAreStoredOnce() {
        RawMqttClient device = RawMqttClient.connect(agent.mqttPort, new Connect(4, "device").persistent());
        device.send(message(1, 0, 1, "full/a"), message(1, DUP, 1, "full/a"));
        assertThat(device.subscribe("commands", 0)).isZero();
        assertThat(agent.get("/v1/mqtt/clients").text()).contains("\"waiting\":true");
        device.send(message(2, 0, 2, "full/a"), message(1, 0, 3, "full/a")).ping();
        RawMqttClient.connect(agent.mqttPort, 4, "operator").publish(1, 0, "commands", "stop");
        assertThat(device.expect(PUBLISH).payload()).isEqualTo("stop");

        RawMqttClient resumed = RawMqttClient.connect(agent.mqttPort, new Connect(4, "device").persistent());
        resumed.send(message(2, DUP, 2, "full/a"), message(1, DUP, 3, "full/a"), message(1, DUP, 3, "full/a"))
                .ping();
        makeRoom();

        resumed.expect(PUBREC);
        resumed.expect(PUBACK);
        resumed.ping();
        assertThat(stored("full/a")).isEqualTo(numbers(3));
    }

    @Test
    void theIdOfAWaitingMessageDoesNotOutliveItsSession() {
        Connect resume = new Connect(5, "device").persistent();
        Function<String, byte[]> withId1 = text -> publish(5, 2, 0, 1, "full/a", (text + PADDING).getBytes(UTF_8));
        RawMqttClient.connect(agent.mqttPort, resume).send(withId1.apply("old")).ping();
        RawMqttClient.connect(
                agent.mqttPort, new Connect(5, "device").persistent().flags(2));
        RawMqttClient device = RawMqttClient.connect(agent.mqttPort, resume).send(withId1.apply("new"));

        makeRoom();
        device.expect(PUBREC);
        assertThat(stored("full/a")).containsExactly("old", "new");
    }

    @Test
    void aWaitingMessageAtQos2IsStoredOnceAlthoughItsConnectionIsGivenUp() {
        Connect resume = new Connect(4, "device").persistent();
        RawMqttClient.connect(agent.mqttPort, resume)
                .send(message(2, 0, 1, "full/a"))
                .ping();
        RawMqttClient device = RawMqttClient.connect(agent.mqttPort, resume).send(message(2, DUP, 1, "full/a"));
        // Each of these waits for the one before it, until the agent keeps too many closed connections.
        for (int i = 0; i < 1_010; i++) {
            RawMqttClient.connect(agent.mqttPort, 4, "other")
                    .send(message(0, 0, 1, "full/b"))
                    .close();
        }
        eventually(
                () -> assertThat(agent.status().object("mqtt").object("dropped").number("not-stored"))
                        .isPositive());

        makeRoom();
        device.expect(PUBREC);
        assertThat(stored("full/a")).containsExactly("1");
    }

    @Test
    void theMessagesAtQos0ThatAStopDropsAreCounted() {
        RawMqttClient sensor = RawMqttClient.connect(agent.mqttPort, 4, "sensor");
        sensor.send(message(0, 0, 1, "full/a"), message(1, 0, 2, "full/a")).subscribe("nothing", 0);
        sensor.send(message(0, 0, 3, "full/a"), message(0, 0, 4, "full/a")).ping();

        assertThat(agent.stop().log()).contains("The stop drops 3 MQTT messages at QoS 0");
        agent.start();
        eventually(() -> assertThat(Subscribers.dropped(agent, "not-stored")).isEqualTo(3));
    }

    @Test
    void theMessagesAtQos0ThatACrashDropsAreCounted() {
        RawMqttClient sensor = RawMqttClient.connect(agent.mqttPort, 4, "sensor");
        sensor.send(
                message(0, 0, 1, "full/a"),
                message(1, 0, 2, "full/a"),
                message(0, 0, 3, "full/a"),
                message(0, 0, 4, "full/a"));
        eventually(() -> assertThat(agent.log()).contains("3 MQTT messages at QoS 0"));

        agent.kill().start();
        eventually(() -> assertThat(Subscribers.dropped(agent, "not-stored")).isEqualTo(3));
    }

    @Test
    void aRetainedMessageThatADeleteHasPassedIsStoredButNotRetained() {
        limitTopicTo("64K");
        assertThat(agent.post("/v1/reload", "").status()).isEqualTo(200);
        byte[] noise = new byte[40_000];
        new Random(1).nextBytes(noise);
        RawMqttClient first = RawMqttClient.connect(agent.mqttPort, 4, "first");
        first.send(publish(4, 1, 0, 1, "full/filler", noise)).expect(PUBACK);
        // The first message waits in a batch, and the others in their connection's buffer.
        first.send(publish(4, 0, RETAIN, 0, "full/a", noise)).subscribe("nothing", 0);
        first.close();
        RawMqttClient second = RawMqttClient.connect(agent.mqttPort, 4, "second");
        second.send(message(0, RETAIN, 1, "full/b"), message(0, RETAIN, 2, "full/c"), message(0, RETAIN, 3, "full/d"))
                .ping();
        second.close();

        RawMqttClient operator = RawMqttClient.connect(agent.mqttPort, 4, "operator");
        for (String topic : List.of("full/a", "full/b", "full/c")) {
            assertThat(operator.publish(1, RETAIN, topic, "")).isZero();
        }
        operator.send(message(1, RETAIN, 4, "full/c"));
        makeRoom();
        operator.expect(PUBACK);
        eventually(() -> assertThat(stored("full/d")).containsExactly("3"));

        assertThat(stored("full/b")).contains("1");
        operator.subscribe("full/#", 0);
        assertThat(Subscribers.receiveText(operator, 2))
                .containsExactly("full/c=4" + PADDING + "!", "full/d=3" + PADDING + "!");
    }

    /** Leaves room for small messages, but makes a retained message for full/a wait, and so all others behind it. */
    private void blockTheTopicWithALargeMessage() {
        limitTopicTo("1500K");
        assertThat(agent.post("/v1/reload", "").status()).isEqualTo(200);
        byte[] noise = new byte[800_000];
        new Random(1).nextBytes(noise);
        RawMqttClient first = RawMqttClient.connect(agent.mqttPort, 4, "first");
        first.send(publish(4, 1, 0, 1, "full/filler", noise)).expect(PUBACK);
        first.send(publish(4, 0, RETAIN, 0, "full/a", noise)).subscribe("nothing", 0);
        first.close();
    }

    @Test
    void aLaterPingDoesNotMakeAPassedMessageNewerThanItsDelete() {
        blockTheTopicWithALargeMessage();
        RawMqttClient sensor = RawMqttClient.connect(agent.mqttPort, 4, "sensor");
        sensor.send(message(0, RETAIN, 1, "full/b"), message(0, RETAIN, 2, "full/c"))
                .ping();
        RawMqttClient operator = RawMqttClient.connect(agent.mqttPort, 4, "operator");
        for (String topic : List.of("full/a", "full/b", "full/c", "full/d")) {
            assertThat(operator.publish(1, RETAIN, topic, "")).isZero();
        }
        sensor.ping();
        sensor.send(message(1, RETAIN, 3, "full/d"));
        makeRoom();
        sensor.expect(PUBACK);

        operator.subscribe("full/#", 0);
        assertThat(Subscribers.receiveText(operator, 1)).containsExactly("full/d=3" + PADDING + "!");
    }

    @Test
    void aPassedMessageIsNotRetainedHoweverManyDeletesFollow() {
        blockTheTopicWithALargeMessage();
        RawMqttClient operator = RawMqttClient.connect(agent.mqttPort, 4, "operator");
        assertThat(operator.publish(1, RETAIN, "full/a", "")).isZero();
        operator.send(IntStream.range(1, 9_999)
                .mapToObj(n -> publish(4, 0, RETAIN, 0, "full/" + n, new byte[0]))
                .toArray(byte[][]::new));
        assertThat(operator.publish(1, RETAIN, "full/ten-thousandth", "")).isZero();
        operator.send(publish(4, 0, RETAIN, 0, "full/one-more", new byte[0])).ping();
        makeRoom();
        operator.send(message(1, RETAIN, 7, "full/z")).expect(PUBACK);

        operator.subscribe("full/#", 0);
        assertThat(Subscribers.receiveText(operator, 1)).containsExactly("full/z=7" + PADDING + "!");
    }

    @Test
    void theMessagesOfAClientThatHasLeftAreKeptWithItsWillBehindThem() {
        try (RawMqttClient sensor =
                RawMqttClient.connect(agent.mqttPort, new Connect(4, "sensor").will("full/a", "will", 0, false))) {
            sensor.send(message(0, 0, 1, "full/a")).subscribe("nothing", 0);
            sensor.send(message(0, 0, 2, "full/a"), message(0, 0, 3, "full/a"));
        }
        eventually(() ->
                assertThat(agent.status().object("mqtt").number("clients")).isZero());
        RawMqttClient again = RawMqttClient.connect(agent.mqttPort, 4, "sensor").send(message(1, 0, 4, "full/a"));
        makeRoom();

        again.expect(PUBACK);
        assertThat(stored("full/a")).containsExactly("1", "2", "3", "will", "4");
        assertThat(agent.status().object("mqtt").object("dropped").number("not-stored"))
                .isZero();
    }
}
