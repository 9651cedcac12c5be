package dev.sluice.store;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.intake.AppendResult;
import dev.sluice.message.Message;
import dev.sluice.message.MessageBuilder;
import dev.sluice.message.StoredMessage;
import dev.sluice.store.log.DelayId;
import dev.sluice.store.log.LaneCounter;
import dev.sluice.store.log.StoreClock;
import dev.sluice.store.log.TopicState;
import dev.sluice.store.state.KeyRange;
import dev.sluice.topic.Outcome;
import dev.sluice.topic.Selection;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.LongPredicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Random sends, delays, cancels, deliveries, purges, replays, trims and restarts, on the real store and on lists and
 * maps.
 */
class StoreModelTest {
    private static final String CONFIGURATION =
            StoreFixture.A_AND_B + "sluice.table.latest.topic=t\nsluice.topic.t.local-retention=1000s";
    private static final List<String> CLUSTERS = List.of("a", "b");

    private record Logged(Message message, long at) {}

    private record Waiting(DelayId id, Message message) {}

    private final List<Logged> log = new ArrayList<>();
    private final List<Waiting> waiting = new ArrayList<>();
    private final Map<String, String> table = new TreeMap<>();
    /** For each cluster, the original positions of the messages that it has yet to get. */
    private final Map<String, List<Long>> queues = Map.of("a", new ArrayList<>(), "b", new ArrayList<>());

    private final Map<String, Long> dropped = new HashMap<>(Map.of("a", 0L, "b", 0L));
    private final Set<Long> purged = new HashSet<>();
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
                switch (random.nextInt(15)) {
                    case 0 -> fixture.reopen(CONFIGURATION);
                    case 1, 2 -> pass(random.nextInt(200_000));
                    case 3 -> cancel();
                    case 4, 5 -> deliver(CLUSTERS.get(random.nextInt(2)));
                    case 6, 7 -> fixture.saveTablesAndTrim();
                    case 8, 9 -> purge(random.nextBoolean() ? null : CLUSTERS.get(random.nextInt(2)));
                    case 10 -> replay(CLUSTERS.get(random.nextInt(2)));
                    default -> send();
                }
                compare();
            }
            pass(1_000_000);
            CLUSTERS.forEach(this::deliver);
            pass(1_000_000);
            fixture.saveTablesAndTrim();
            fixture.saveTablesAndTrim();
            TopicState topic = fixture.store.topic(StoreFixture.TOPIC);
            assertThat(fixture.stored()).isEmpty();
            assertThat(topic.bytes()).isZero();
            assertThat(topic.replays()).isEmpty();
            assertThat(topic.purgedPositions().ranges()).isEmpty();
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
        CLUSTERS.stream()
                .filter(cluster -> goesTo(message, cluster))
                .forEach(cluster -> queues.get(cluster).add((long) log.size()));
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
            queues.get(cluster).clear();
        }
    }

    /** Mostly a range near the end, where messages are still pending. */
    private Selection someRange() {
        long from = Math.max(0, log.size() - random.nextInt(random.nextBoolean() ? 30 : 600));
        return random.nextInt(12) == 0
                ? Selection.ALL
                : new Selection(from, from + random.nextInt(random.nextBoolean() ? 8 : 200), null, null);
    }

    private static LongPredicate covers(Selection range) {
        return position -> range.from() == null || (position >= range.from() && position <= range.to());
    }

    private void purge(String only) {
        Selection range = someRange();
        fixture.tables.save();
        List<Long> removed = fixture.stored().stream()
                .map(StoredMessage::getPosition)
                .filter(position -> only == null && covers(range).test(position))
                .toList();
        Outcome expected =
                fixture.topics().purge(StoreFixture.TOPIC, only, range, true).join();
        Outcome outcome =
                fixture.topics().purge(StoreFixture.TOPIC, only, range, false).join();
        assertThat(outcome).isEqualTo(expected);
        assertThat(outcome.stored()).isEqualTo(removed.size());
        purged.addAll(removed);
        for (String cluster : only == null ? CLUSTERS : List.of(only)) {
            long pending = queues.get(cluster).size();
            queues.get(cluster).removeIf(covers(range)::test);
            assertThat(outcome.byCluster().getOrDefault(cluster, 0L))
                    .isEqualTo(pending - queues.get(cluster).size());
            dropped.merge(cluster, pending - queues.get(cluster).size(), Long::sum);
        }
        if (only == null && range.equals(Selection.ALL)) {
            assertThat(outcome.delayed()).isEqualTo(waiting.size());
            for (String cluster : CLUSTERS) {
                dropped.merge(
                        cluster,
                        waiting.stream()
                                .filter(one -> goesTo(one.message, cluster))
                                .count(),
                        Long::sum);
            }
            waiting.clear();
        }
    }

    private void replay(String cluster) {
        Selection range = someRange();
        List<Long> again = fixture.stored().stream()
                .filter(message -> covers(range).test(message.getPosition()) && goesTo(message, cluster))
                .map(StoredMessage::getPosition)
                .toList();
        assertThat(fixture.topics()
                        .replay(StoreFixture.TOPIC, cluster, range, false)
                        .join()
                        .byCluster())
                .isEqualTo(Map.of(cluster, (long) again.size()));
        queues.get(cluster).addAll(again);
        // The replay's own positions have no messages.
        while (log.size() < fixture.store.end(StoreFixture.TOPIC)) {
            purged.add((long) log.size());
            log.add(null);
        }
    }

    /** Returns the original positions of the messages that the store has for the lane. */
    private List<Long> laneContent(TopicState topic, String cluster) {
        List<Long> positions = new ArrayList<>();
        long cursor = topic.lanes().get(cluster).cursor();
        fixture.store.lane(topic, cluster).read(cursor, topic.end(), batch -> {
            List<StoredMessage> messages = batch.messages();
            batch.chunk().indexesFor(cluster).stream()
                    .filter(index -> batch.first() + index >= cursor)
                    .forEach(index -> positions.add(messages.get(index).getPosition()));
            return true;
        });
        return positions;
    }

    private void comparePendingClusters(TopicState topic) {
        Map<String, Set<Long>> pending = Map.of("a", new HashSet<>(), "b", new HashSet<>());
        fixture.store.read(topic, 0, batch -> {
            List<StoredMessage> messages = batch.messages();
            for (int i = 0; i < messages.size(); i++) {
                StoredMessage message = messages.get(i);
                batch.pendingClusters(topic, i, message)
                        .forEach(cluster -> pending.get(cluster).add(message.getPosition()));
            }
            return true;
        });
        CLUSTERS.forEach(cluster -> assertThat(pending.get(cluster)).isEqualTo(new HashSet<>(queues.get(cluster))));
    }

    private void compare() {
        Map<Long, StoredMessage> stored = new HashMap<>();
        fixture.stored().forEach(message -> stored.put(message.getPosition(), message));
        long now = fixture.store.clock().now().elapsed();
        for (int i = 0; i < log.size(); i++) {
            if (purged.contains((long) i)) {
                assertThat(stored.containsKey((long) i))
                        .as("position %d is stored", i)
                        .isFalse();
                continue;
            }
            Message expected = log.get(i).message;
            boolean needed = expected.isReplicationDisabled() && now - log.get(i).at < 1_000_000;
            if (needed || stored.containsKey((long) i)) {
                assertThat(stored.get((long) i))
                        .as("position %d", i)
                        .extracting(Message::getText)
                        .isEqualTo(expected.getText());
            }
        }
        assertThat(fixture.store.topic(StoreFixture.TOPIC).stored()).isEqualTo(stored.size());
        assertThat(fixture.store.topic(StoreFixture.TOPIC).delayed()).isEqualTo(waiting.size());
        TopicState topic = fixture.store.topic(StoreFixture.TOPIC);
        comparePendingClusters(topic);
        topic.lanes().forEach((cluster, lane) -> {
            assertThat(laneContent(topic, cluster)).isEqualTo(queues.get(cluster));
            assertThat(lane.pending()).isEqualTo(queues.get(cluster).size());
            assertThat(lane.count(LaneCounter.DROPPED)).isEqualTo(dropped.get(cluster));
            assertThat(lane.count(LaneCounter.DELAYED))
                    .isEqualTo(waiting.stream()
                            .filter(one -> goesTo(one.message, cluster))
                            .count());
            assertThat(lane.count(LaneCounter.ACCEPTED))
                    .isEqualTo(lane.pending()
                            + Stream.of(
                                            LaneCounter.DELIVERED,
                                            LaneCounter.DELAYED,
                                            LaneCounter.CANCELLED,
                                            LaneCounter.DROPPED)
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
