package dev.sluice.forward;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.forward.latest.SupersededMessages;
import dev.sluice.message.Message;
import dev.sluice.message.StoredMessage;
import dev.sluice.store.StoreFixture;
import dev.sluice.store.log.LaneCounter;
import dev.sluice.store.log.LaneState;
import dev.sluice.store.log.Lanes;
import dev.sluice.topic.Selection;
import dev.sluice.upstream.OutboundCursor;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The real lane and its reader on a real store, while messages are purged, replayed, dropped and deleted around the
 * batches in flight. The broker is a list that, like Pulsar's de-duplication, relies on positions and ordinals.
 */
class LaneModelTest {
    private static final String TOPIC = StoreFixture.TOPIC;

    /** One message as a connector sees it. */
    private record Sent(long position, long ordinal, String id, String value) {}

    private final Map<Long, Sent> byPosition = new HashMap<>();
    private final Map<String, String> idsByValue = new HashMap<>();

    /** How often each value may arrive at a new position, and how often it has. */
    private final Map<String, Integer> allowed = new HashMap<>();

    private final Map<String, Integer> arrived = new HashMap<>();
    private final Set<String> purged = new HashSet<>();
    private final Set<String> unsent = new HashSet<>();
    private String configuration;
    private Random random;
    private StoreFixture fixture;
    private Lane lane;
    private long highestPosition = -1;
    private int sent;

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4, 5, 6})
    void aResendRepeatsEachPositionAndOrdinalAndNothingPurgedIsRead(int seed, @TempDir Path folder) {
        random = new Random(seed);
        boolean dropsOldest = seed % 2 == 0;
        configuration = StoreFixture.A_AND_B + "sluice.topic.t.retention=1h\n"
                + (dropsOldest ? "sluice.topic.t.max-size=12K\nsluice.topic.t.when-full=drop-oldest" : "");
        try (StoreFixture opened = new StoreFixture(folder, configuration)) {
            fixture = opened;
            fixture.send(StoreFixture.message("first"));
            expect("first");
            restart();
            for (int step = 0; step < 250; step++) {
                takeStep();
                checkCounters();
            }
            lane.rewind();
            while (fixture.lane("a").pending() > 0) {
                read();
                ackAndSave();
            }
            checkCounters();
            assertThat(dropsOldest ? Set.of() : unsent).as("never sent").isEmpty();

            fixture.deliver("b");
            fixture.advanceTime(7_200_000);
            fixture.saveTablesAndTrim();
            assertThat(fixture.store.topic(TOPIC).stored()).isZero();
            assertThat(fixture.store.topic(TOPIC).bytes()).isZero();
        }
    }

    private void takeStep() {
        switch (random.nextInt(20)) {
            case 0 -> restart();
            case 1 -> lane.rewind();
            case 2, 3, 4 -> purge();
            case 5 -> replay();
            case 6, 7 -> fixture.saveTablesAndTrim();
            case 8, 9 -> ackAndSave();
            case 10, 11, 12, 13 -> read();
            case 14 -> {
                if (random.nextInt(8) == 0) {
                    forbid(fixture.values());
                    fixture.topics().delete(TOPIC, false).join();
                }
            }
            default -> send();
        }
    }

    private void send() {
        List<Message> messages = new ArrayList<>();
        for (int left = 1 + random.nextInt(40); left > 0; left--) {
            String value = sent++ + " " + Long.toHexString(random.nextLong());
            boolean onlyForB = random.nextInt(4) == 0;
            messages.add(StoreFixture.message(value)
                    .replicationClusters(onlyForB ? List.of("b") : List.of())
                    .build());
            if (!onlyForB) {
                expect(value);
            }
        }
        fixture.send(TOPIC, messages);
    }

    private void expect(String value) {
        allowed.merge(value, 1, Integer::sum);
        unsent.add(value);
        purged.remove(value);
    }

    private void forbid(List<String> values) {
        purged.addAll(values);
        values.forEach(unsent::remove);
    }

    /** Begins at a stored message, which is often near the batches in flight. */
    private Selection someRange() {
        List<StoredMessage> stored = fixture.stored();
        long from = random.nextBoolean() || stored.isEmpty()
                ? Math.max(0, lane.sentPosition() + random.nextInt(40) - 20)
                : stored.get(random.nextInt(stored.size())).getPosition();
        return new Selection(from, from + random.nextInt(random.nextBoolean() ? 5 : 80), null, null);
    }

    private List<String> valuesIn(Selection range) {
        return fixture.stored().stream()
                .filter(message -> message.getPosition() >= range.from() && message.getPosition() <= range.to())
                .filter(message -> message.getReplicationClusters().isEmpty())
                .map(Message::getText)
                .toList();
    }

    private void purge() {
        Selection range = someRange();
        forbid(valuesIn(range));
        fixture.topics()
                .purge(TOPIC, random.nextBoolean() ? "a" : null, range, false)
                .join();
    }

    private void replay() {
        Selection range = someRange();
        valuesIn(range).forEach(this::expect);
        fixture.topics().replay(TOPIC, "a", range, false).join();
    }

    private void restart() {
        fixture.reopen(configuration);
        lane = new Lane(
                TOPIC,
                fixture.settings.get().topic(TOPIC),
                fixture.lane("a").cursor(),
                fixture.lane("a").count(LaneCounter.SETTLED));
    }

    private void read() {
        lane.queued(fixture.lane("a").count(LaneCounter.QUEUED), Long.MIN_VALUE);
        if (lane.unsent() == 0) {
            return;
        }
        LaneRange range;
        try (SupersededMessages latest = new SupersededMessages(fixture.store, "a", () -> 2)) {
            range = LaneReader.read(
                    fixture.store, fixture.settings.get().clusters().get("a"), lane, latest, 1 + random.nextInt(4_000));
        }
        lane.sent(new InFlightBatch(lane, range, 0));
        if (range.outbound() != null) {
            OutboundCursor cursor = new OutboundCursor();
            for (cursor.open(range.outbound()); cursor.next(); ) {
                arrive(new Sent(
                        cursor.position(),
                        cursor.ordinal(),
                        new String(cursor.idBuffer(), 0, cursor.formatId(), StandardCharsets.UTF_8),
                        new String(cursor.message().copy(cursor.message().value()), StandardCharsets.UTF_8)));
            }
        }
    }

    private void arrive(Sent message) {
        assertThat(purged.contains(message.value)).as("%s is purged", message).isFalse();
        assertThat(idsByValue.computeIfAbsent(message.value, unused -> message.id))
                .isEqualTo(message.id);
        Sent earlier = byPosition.putIfAbsent(message.position, message);
        if (earlier != null) {
            assertThat(message).isEqualTo(earlier);
            return;
        }
        assertThat(message.position)
                .as("a new position, which a broker would drop")
                .isGreaterThan(highestPosition);
        highestPosition = message.position;
        assertThat(arrived.merge(message.value, 1, Integer::sum))
                .isLessThanOrEqualTo(allowed.getOrDefault(message.value, 0));
        unsent.remove(message.value);
    }

    private void ackAndSave() {
        List.copyOf(lane.inFlight()).stream().limit(1 + random.nextInt(3)).forEach(lane::ack);
        Lanes.Progress progress = lane.progress();
        fixture.store.update(commit -> Lanes.advance(commit, "a", progress)).join();
        lane.saved(lane.acked());
    }

    /** The check is the one that a repair makes, which counts every lane's messages in the log anew. */
    private void checkCounters() {
        assertThat(fixture.recount()).isEmpty();
        assertThat(fixture.store.topic(TOPIC).stored())
                .isEqualTo(fixture.stored().size());
        for (LaneState state : fixture.store.topic(TOPIC).lanes().values()) {
            assertThat(state.count(LaneCounter.ACCEPTED))
                    .isEqualTo(state.pending() + state.count(LaneCounter.DELIVERED) + state.count(LaneCounter.DROPPED));
        }
    }
}
