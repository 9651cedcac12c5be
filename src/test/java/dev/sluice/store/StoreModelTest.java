package dev.sluice.store;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.intake.AppendResult;
import dev.sluice.message.Message;
import dev.sluice.message.MessageBuilder;
import dev.sluice.message.StoredMessage;
import dev.sluice.store.log.DelayId;
import dev.sluice.store.log.LaneCounter;
import dev.sluice.store.log.StoreClock;
import dev.sluice.store.state.KeyRange;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Random sends, delays, cancels, deliveries, trims and restarts, on the real store and on lists and maps. */
class StoreModelTest {
    private static final String CONFIGURATION =
            StoreFixture.A_AND_B + "sluice.table.latest.topic=t\nsluice.topic.t.local-retention=1000s";
    private static final List<String> CLUSTERS = List.of("a", "b");

    private record Logged(Message message, long at) {}

    private record Waiting(DelayId id, Message message) {}

    private final List<Logged> log = new ArrayList<>();
    private final List<Waiting> waiting = new ArrayList<>();
    private final Map<String, String> table = new TreeMap<>();
    private final Map<String, Integer> cursors = new HashMap<>(Map.of("a", 0, "b", 0));
    private Random random;
    private StoreFixture fixture;
    private int sent;

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4, 5, 6})
    void theStoreAgreesWithTheModel(int seed, @TempDir Path folder) {
        random = new Random(seed);
        try (StoreFixture opened = new StoreFixture(folder, CONFIGURATION)) {
            fixture = opened;
            send();
            for (int step = 0; step < 150; step++) {
                switch (random.nextInt(12)) {
                    case 0 -> fixture.reopen(CONFIGURATION);
                    case 1, 2 -> pass(random.nextInt(200_000));
                    case 3 -> cancel();
                    case 4, 5 -> deliver(CLUSTERS.get(random.nextInt(2)));
                    case 6, 7 -> fixture.saveTablesAndTrim();
                    default -> send();
                }
                compare();
            }
            pass(1_000_000);
            CLUSTERS.forEach(this::deliver);
            pass(1_000_000);
            fixture.saveTablesAndTrim();
            assertThat(fixture.stored()).isEmpty();
        }
    }

    private void send() {
        int sharedDelay = random.nextInt(4);
        List<Message> messages = Stream.generate(() -> next(sharedDelay))
                .limit(1 + random.nextInt(random.nextInt(8) == 0 ? 300 : 6))
                .toList();
        AppendResult result = fixture.send(StoreFixture.TOPIC, messages);
        Iterator<DelayId> ids = result.delayIds().iterator();
        assertThat(result.appended() == 0 ? log.size() : result.firstPosition()).isEqualTo(log.size());
        for (Message message : messages) {
            if (message.getDeliverAt() == Message.UNSET && message.getDeliverAfterMillis() == Message.UNSET) {
                append(message);
            } else {
                waiting.add(new Waiting(ids.next(), message));
            }
        }
    }

    private Message next(int sharedDelay) {
        MessageBuilder message =
                StoreFixture.message(random.nextInt(8) == 0 ? "" : sent++ + "x".repeat(random.nextInt(1_500)));
        if (random.nextInt(4) > 0) {
            message.key("k" + random.nextInt(20));
        }
        switch (random.nextInt(9)) {
            case 0 -> message.disableReplication();
            case 1, 2 -> message.replicationClusters(List.of(CLUSTERS.get(random.nextInt(2))));
            default -> {}
        }
        switch (random.nextInt(3) == 0 ? random.nextInt(6) : sharedDelay) {
            case 0 -> message.deliverAt(fixture.wall + 100_000L * (1 + random.nextInt(2)));
            case 1 -> message.deliverAfter(Duration.ofSeconds(150));
            default -> {}
        }
        return message.build();
    }

    private void append(Message message) {
        log.add(new Logged(message, fixture.store.clock().now().elapsed()));
        if (message.hasKey()) {
            table.compute(message.getKey(), (key, old) -> message.size() == 0 ? null : message.getText());
        }
    }

    private void pass(long millis) {
        fixture.advanceTime(millis);
        StoreClock.Reading now = fixture.store.clock().now();
        waiting.sort(Comparator.<Waiting>comparingLong(one -> one.id.millisLeft(now))
                .thenComparingLong(one -> one.id.number()));
        while (!waiting.isEmpty() && waiting.get(0).id.millisLeft(now) <= 0) {
            append(waiting.remove(0).message);
        }
    }

    private void cancel() {
        if (!waiting.isEmpty()) {
            DelayId id = waiting.remove(random.nextInt(waiting.size())).id;
            assertThat(fixture.intake.cancel(id, topic -> {}).join()).isTrue();
            assertThat(fixture.intake.cancel(id, topic -> {}).join()).isFalse();
        }
    }

    private void deliver(String cluster) {
        if (fixture.lane(cluster) != null) {
            fixture.deliver(cluster);
            cursors.put(cluster, log.size());
        }
    }

    private void compare() {
        Map<Long, StoredMessage> stored = new HashMap<>();
        fixture.stored().forEach(message -> stored.put(message.getPosition(), message));
        long now = fixture.store.clock().now().elapsed();
        for (int i = 0; i < log.size(); i++) {
            int position = i;
            Message expected = log.get(i).message;
            boolean needed =
                    CLUSTERS.stream().anyMatch(cluster -> goesTo(expected, cluster) && cursors.get(cluster) <= position)
                            || (expected.isReplicationDisabled() && now - log.get(i).at < 1_000_000);
            if (needed || stored.containsKey((long) i)) {
                assertThat(stored.get((long) i))
                        .as("position %d", i)
                        .extracting(Message::getText)
                        .isEqualTo(expected.getText());
            }
        }
        assertThat(fixture.store.topic(StoreFixture.TOPIC).stored()).isEqualTo(stored.size());
        assertThat(fixture.store.topic(StoreFixture.TOPIC).delayed()).isEqualTo(waiting.size());
        fixture.store.topic(StoreFixture.TOPIC).lanes().forEach((cluster, lane) -> {
            assertThat(lane.pending())
                    .isEqualTo(log.stream()
                            .skip(cursors.get(cluster))
                            .filter(one -> goesTo(one.message, cluster))
                            .count());
            assertThat(lane.count(LaneCounter.DELAYED))
                    .isEqualTo(waiting.stream()
                            .filter(one -> goesTo(one.message, cluster))
                            .count());
            assertThat(lane.count(LaneCounter.ACCEPTED))
                    .isEqualTo(lane.pending()
                            + Stream.of(LaneCounter.DELIVERED, LaneCounter.DELAYED, LaneCounter.CANCELLED)
                                    .mapToLong(lane::count)
                                    .sum());
        });
        Map<String, String> rows = new TreeMap<>();
        rows.putAll(StoreFixture.rows(fixture.table("latest"), KeyRange.ALL));
        assertThat(rows).isEqualTo(table);
    }

    private static boolean goesTo(Message message, String cluster) {
        return !message.isReplicationDisabled()
                && (message.getReplicationClusters().isEmpty()
                        || message.getReplicationClusters().contains(cluster));
    }
}
