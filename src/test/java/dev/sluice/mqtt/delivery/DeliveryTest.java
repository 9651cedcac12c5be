package dev.sluice.mqtt.delivery;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.message.Message;
import dev.sluice.message.internal.mqtt.MqttHeaders;
import dev.sluice.mqtt.MqttCounters;
import dev.sluice.mqtt.source.MissedNotice;
import dev.sluice.runtime.MemoryPool;
import dev.sluice.store.StoreFixture;
import dev.sluice.store.log.LogFollower;
import dev.sluice.testing.Harness;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DeliveryTest {
    @TempDir
    Path directory;

    @Test
    void onlyASessionWithAQueueHoldsALog() {
        try (DeliveryFixture fixture = new DeliveryFixture(directory, "")) {
            fixture.subscriber("other", "x", 1).drop();
            fixture.subscriber("qos-0", "#", 0).drop();
            SimulatedClient away = fixture.subscriber("away", "b/#", 1);
            away.drop();
            SimulatedClient slow = new SimulatedClient("slow");
            slow.expirySeconds = 0;
            slow.receiveMaximum = 1;
            slow.connect(fixture.delivery);
            slow.subscribe("c", 1);
            fixture.publish("a", 1, false, List.of("unwanted"));
            fixture.publish("c", 1, false, List.of("1", "2"));
            fixture.publish("b/1", 0, false, List.of("not queued"));
            fixture.publish("b/1", 1, false, List.of("queued"));
            Harness.eventually(() -> {
                fixture.store.runRound();
                assertThat(fixture.store.stored("mqtt")).containsExactly(1L, 2L);
            });
            assertThat(fixture.store.subscriptions.of("mqtt")).isEmpty();
            assertThat(slow.await(2)).containsExactly("1", "2");
            away.connect(fixture.delivery);
            assertThat(away.await(1)).containsExactly("queued");
        }
    }

    private static void awaitBacklogFrom(DeliveryFixture fixture, long position) {
        Harness.eventually(
                () -> assertThat(fixture.store.base.store.followers().heldFrom("mqtt", LogFollower.Hold.BACKLOG))
                        .isEqualTo(position));
    }

    @Test
    void aQueueHoldsSendersBackOnlyWhileItsClientIsConnectedAndAcknowledges() {
        try (DeliveryFixture fixture = new DeliveryFixture(directory, "")) {
            SimulatedClient client = new SimulatedClient("c");
            client.receiveMaximum = 1;
            client.connect(fixture.delivery);
            client.subscribe("a", 1);
            fixture.store.base.advanceTime(60_000);
            fixture.publish("a", 1, false, List.of("1", "2", "3"));
            awaitBacklogFrom(fixture, 0);

            fixture.store.base.advanceTime(60_000);
            awaitBacklogFrom(fixture, Long.MAX_VALUE);
            client.read(1, false);
            awaitBacklogFrom(fixture, 1);

            client.drop();
            awaitBacklogFrom(fixture, Long.MAX_VALUE);
        }
    }

    @Test
    void aNewFilterGetsNothingOfTheBacklogAndItsRetainedMessagesKeepTheirPlace() {
        try (DeliveryFixture fixture = new DeliveryFixture(directory, "")) {
            SimulatedClient client = fixture.subscriber("c", "a", 2);
            client.drop();
            fixture.publish("a", 2, false, List.of("a1", "a2", "a3"));
            fixture.publish("c/1", 2, true, List.of("older", "old"));
            fixture.publish("c/2", 2, true, List.of("replaced"));
            client.receiveMaximum = 1;
            client.connect(fixture.delivery);
            client.subscribe("c/+", 2);
            fixture.publish("c/2", 2, true, List.of("new"));
            fixture.crash();
            client.connect(fixture.delivery);
            assertThat(client.await(5)).containsExactly("a1", "a2", "a3", "old", "new");
            assertThat(client.delivered)
                    .map(packet -> packet.retain())
                    .containsExactly(false, false, false, true, false);
        }
    }

    @Test
    void aReturningSessionGetsSeveralLogsInTheOrderOfTheirAppends() {
        try (DeliveryFixture fixture = new DeliveryFixture(directory, "")) {
            SimulatedClient client = fixture.subscriber("c", "#", 1);
            client.drop();
            List<String> topics = List.of("b/1", "a", "c", "b/2", "d", "b/3");
            for (String topic : topics) {
                fixture.publish(topic, 1, false, List.of(topic));
                fixture.store.base.advanceTime(1);
            }
            fixture.subscriber("barrier", "x", 1);
            client.connect(fixture.delivery);
            assertThat(client.await(topics.size())).isEqualTo(topics);
        }
    }

    @Test
    void aTableThatKeepsChangingDoesNotStarveTheLogs() {
        try (DeliveryFixture fixture = new DeliveryFixture(directory, TABLE)) {
            SimulatedClient client = new SimulatedClient("c");
            client.receiveMaximum = 1;
            client.connect(fixture.delivery);
            client.subscribe("#", 1);
            for (int round = 0; !client.payloads().contains("from the log"); round++) {
                assertThat(client.delivered).hasSizeLessThan(20);
                String value = "round " + round;
                fixture.store.base.send(
                        "t",
                        IntStream.range(0, 50)
                                .mapToObj(key -> StoreFixture.message(value)
                                        .key("k" + key)
                                        .build())
                                .toList());
                fixture.store.base.table("p");
                if (round == 1) {
                    fixture.publish("a", 1, false, List.of("from the log"));
                }
                client.read(1, false);
            }
        }
    }

    private static final String TABLE = "sluice.table.p.topic=t\nsluice.table.p.mqtt-prefix=p/\n";

    private static void changeRows(DeliveryFixture fixture, List<String> keys, String value) {
        fixture.store.base.send(
                "t",
                keys.stream()
                        .map(key -> StoreFixture.message(value).key(key).build())
                        .toList());
        fixture.store.base.table("p");
    }

    private static void awaitDeletes(SimulatedClient client, List<String> keys) {
        Harness.eventually(() -> {
            client.read(Integer.MAX_VALUE, false);
            assertThat(client.delivered.stream()
                            .filter(packet -> packet.payload().isEmpty())
                            .map(packet -> packet.topic().substring(2))
                            .distinct()
                            .sorted()
                            .toList())
                    .isEqualTo(keys.stream().sorted().toList());
        });
    }

    @Test
    void aSessionGetsTheDeletesThatNobodyWatched() {
        try (DeliveryFixture fixture = new DeliveryFixture(directory, TABLE)) {
            changeRows(fixture, List.of("tea", "milk"), "1");
            SimulatedClient client = fixture.subscriber("c", "p/#", 1);
            client.drop();
            fixture.delivery.close();
            changeRows(fixture, List.of("tea"), "");
            fixture.start();
            fixture.restart(() -> {});
            client.connect(fixture.delivery);

            awaitDeletes(client, List.of("tea"));
        }
    }

    @Test
    void aSessionGetsMoreDeletesThanItsMemoryHolds() {
        try (DeliveryFixture fixture = new DeliveryFixture(directory, TABLE)) {
            List<String> keys = IntStream.range(0, 1_500)
                    .mapToObj(key -> key + "x".repeat(1_000))
                    .toList();
            SimulatedClient client = fixture.subscriber("c", "p/#", 1);
            client.drop();
            changeRows(fixture, keys, "1");
            changeRows(fixture, keys, "");
            fixture.subscriber("barrier", "p/x", 1);
            client.connect(fixture.delivery);

            awaitDeletes(client, keys);
            assertThat(fixture.counters.droppedCount(MqttCounters.Reason.EVICTED))
                    .isZero();
        }
    }

    @Test
    void aSessionIsToldWhenItsTableHasBeenReplaced() {
        try (DeliveryFixture fixture = new DeliveryFixture(directory, TABLE)) {
            SimulatedClient client = fixture.subscriber("c", "p/#", 1);
            client.subscribe(MissedNotice.TOPIC, 1);
            client.drop();
            fixture.configuration = fixture.configuration.replace("topic=t", "topic=u");
            fixture.restart(() -> {});
            client.connect(fixture.delivery);

            assertThat(client.await(1)).containsExactly("1");
            assertThat(client.delivered.get(0).topic()).isEqualTo(MissedNotice.TOPIC);
        }
    }

    @Test
    void theDeletesThatFollowAGapOutlastARestart() {
        try (DeliveryFixture fixture = new DeliveryFixture(directory, TABLE.replace("topic=t", "topic=old"))) {
            SimulatedClient client = fixture.subscriber("c", "p/#", 1);
            client.drop();
            fixture.configuration = DeliveryFixture.CONFIGURATION + TABLE;
            fixture.restart(() -> {});
            changeRows(fixture, List.of("tea"), "1");
            fixture.delivery.close();
            changeRows(fixture, List.of("milk"), "1");
            changeRows(fixture, List.of("milk"), "");
            fixture.store.base.saveTablesAndTrim();
            fixture.start();
            fixture.restart(() -> {});

            client.connect(fixture.delivery);
            // The deletes precede the rows.
            assertThat(client.await(1)).startsWith("");
            awaitDeletes(client, List.of("milk"));
        }
    }

    @Test
    void anEndedSessionCountsItsMessagesInFlight() {
        try (DeliveryFixture fixture = new DeliveryFixture(directory, "")) {
            SimulatedClient client = new SimulatedClient("c");
            client.receiveMaximum = 2;
            client.connect(fixture.delivery);
            client.subscribe("a", 1);

            fixture.publish("a", 1, false, List.of("1", "2", "3"));
            Harness.eventually(() -> assertThat(fixture.counters.sentCount()).isEqualTo(2));

            client.expirySeconds = 0;
            client.drop();
            Harness.eventually(() -> assertThat(fixture.counters.droppedCount(MqttCounters.Reason.SESSION_ENDED))
                    .isEqualTo(3));
        }
    }

    @Test
    void queuesAndRetainedMessagesOutlastARepair() {
        try (DeliveryFixture fixture = new DeliveryFixture(directory, "")) {
            SimulatedClient client = fixture.subscriber("c", "a", 2);
            client.drop();
            fixture.publish("a", 2, true, List.of("1", "2"));
            fixture.restart(
                    () -> assertThat(directory.resolve("db/CURRENT").toFile().delete())
                            .isTrue());
            assertThat(fixture.store.base.store.repairStamp()).isNotZero();
            fixture.restart(() -> {});
            assertThat(fixture.store.base.store.rows().discardedGenerations()).isEmpty();
            assertThat(client.connect(fixture.delivery)).isTrue();
            assertThat(client.await(2)).containsExactly("1", "2");
            assertThat(fixture.subscriber("new", "#", 0).await(1)).containsExactly("2");
        }
    }

    @Test
    void aSubscriberThatFindsNoMemoryIsServedOnceThereIsSome() {
        try (DeliveryFixture fixture = new DeliveryFixture(directory, "")) {
            SimulatedClient alone = fixture.subscriber("alone", "a", 1);
            SimulatedClient member = fixture.subscriber("member", "$share/g/a", 1);
            MemoryPool answers = fixture.store.base.store.memory().answers();
            try (var unused = answers.charge(answers.capacity())) {
                fixture.publish("a", 1, false, List.of("1"));
                Harness.eventually(() -> assertThat(answers.hasWaiters()).isTrue());
            }
            assertThat(List.of(alone.await(1), member.await(1))).containsOnly(List.of("1"));
            Harness.eventually(() -> assertThat(answers.usedBytes()).isZero());
        }
    }

    @Test
    void aMessageThatNewRulesHaveRoutedIsDeliveredWhileTheReloadIsStillUnderWay() {
        try (DeliveryFixture fixture = new DeliveryFixture(directory, "")) {
            AtomicReference<Runnable> duringReload = new AtomicReference<>();
            // The delivery that starts next hears of a reload only after this listener.
            fixture.store.base.settings.onChange(next -> duringReload.get().run());
            fixture.delivery.close();
            fixture.start();
            SimulatedClient client = fixture.subscriber("c", "#", 1);
            duringReload.set(() -> {
                fixture.publish("b/1", 1, false, List.of("routed"));
                fixture.publish("a", 1, false, List.of("next"));
                assertThat(client.await(1)).startsWith("routed");
            });
            fixture.store.base.reload(DeliveryFixture.CONFIGURATION.replace("other", "new"));
        }
    }

    @Test
    void filtersThatFillTheirMemoryLeaveRoomForTheQueues() {
        try (DeliveryFixture fixture = new DeliveryFixture(directory, "")) {
            SimulatedClient client = fixture.subscriber("c", "#", 1);
            client.drop();
            for (int i = 0; i < 4; i++) {
                SimulatedClient greedy = new SimulatedClient("greedy" + i);
                greedy.expirySeconds = 0;
                greedy.connect(fixture.delivery);
                greedy.subscribeUntilRefused();
            }
            fixture.publish("a", 1, false, List.of("first"));
            fixture.publish("b/1", 1, false, List.of("second"));
            fixture.publish("a", 1, false, List.of("third"));
            client.connect(fixture.delivery);
            assertThat(client.await(3)).containsExactlyInAnyOrder("first", "second", "third");
        }
    }

    @Test
    void aDelayedMessageIsDeliveredAndRetainedHoweverOftenItsRuleHasChanged() {
        try (DeliveryFixture fixture = new DeliveryFixture(directory, "")) {
            SimulatedClient client = fixture.subscriber("c", "b/#", 1);
            client.drop();
            fixture.store.base.send(
                    "other",
                    List.of(Message.builder()
                            .key("b/1")
                            .value("late")
                            .property(MqttHeaders.RETAIN, "true")
                            .property(MqttHeaders.CLIENT_ID, "publisher")
                            .deliverAfter(Duration.ofHours(1))
                            .build()));
            for (String topic : List.of("second", "third")) {
                fixture.configuration = DeliveryFixture.CONFIGURATION.replace("other", topic);
                fixture.store.base.reload(fixture.configuration);
            }
            fixture.restart(() -> {});
            fixture.store.base.advanceTime(3_601_000);
            fixture.store.base.release();
            fixture.restart(() -> {});
            client.connect(fixture.delivery);

            assertThat(client.await(1)).containsExactly("late");
            assertThat(fixture.subscriber("new", "b/1", 1).await(1)).containsExactly("late");
        }
    }

    @Test
    void aQueueOutlastsAChangeOfTheRules() {
        try (DeliveryFixture fixture = new DeliveryFixture(directory, "")) {
            SimulatedClient client = fixture.subscriber("c", "b/#", 1);
            client.drop();
            fixture.publish("b/1", 1, false, List.of("first"));
            for (String topic : List.of("second", "third")) {
                fixture.configuration = DeliveryFixture.CONFIGURATION.replace("other", topic);
                fixture.store.base.advanceTime(1);
                fixture.store.base.reload(fixture.configuration);
                fixture.publish("b/1", 1, false, List.of(topic));
            }
            fixture.crash();
            client.connect(fixture.delivery);
            assertThat(client.await(3)).containsExactly("first", "second", "third");
        }
    }
}
