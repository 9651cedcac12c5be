package dev.sluice.subscription;

import static dev.sluice.subscription.SubscriptionFixture.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.sluice.store.disk.StoreFullException;
import dev.sluice.store.log.TopicState;
import dev.sluice.testing.Harness;
import dev.sluice.topic.Selection;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Random;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Random operations on the real store and on a model, which has for each cursor the set of messages that it is owed.
 */
class SubscriptionModelTest {
    private static final int MAX_REQUEST_MESSAGES = 4;
    private static final long TTL_MILLIS = 10_000;
    private static final List<String> TOPICS = List.of("a-plain", "a-refuse", "a-drop", "b-ttl", "b-plain");
    private static final List<String> NAMES = List.of("declared", "first", "second");
    private static final List<String> DECLARATIONS = List.of("a-*", "*", "b-ttl,a-drop", "");
    private static final String SETTINGS = """
            sluice.topic."*".clusters=none
            sluice.topic."*".local-retention=0
            sluice.topic.a-refuse.max-size=2K
            sluice.topic.a-drop.max-size=2K
            sluice.topic.a-drop.when-full=drop-oldest
            sluice.topic.b-ttl.ttl=10s
            """;

    private static final class ModelCursor {
        final NavigableSet<Long> owed = new TreeSet<>();
        long position;
        long missed;
        long placedAt;
        byte[] state = {};

        void miss(Predicate<Long> isGone) {
            int before = owed.size();
            owed.removeIf(isGone);
            missed += before - owed.size();
        }

        void acknowledge(long upTo) {
            position = Math.max(position, upTo);
            owed.headSet(upTo).clear();
        }
    }

    private final Map<String, Map<String, ModelCursor>> model = new TreeMap<>();
    private final Map<Long, Long> ttlStarts = new HashMap<>();
    private final Map<String, NavigableSet<Long>> log = new HashMap<>();
    private String declared = "a-*";
    private Random random;
    private SubscriptionFixture fixture;

    static LongStream seeds() {
        // Seed 32 follows a deleted topic that has left a declared subscription.
        return LongStream.concat(LongStream.rangeClosed(1, Harness.rounds(3, 40)), LongStream.of(32))
                .distinct();
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void eachMessageIsAcknowledgedStillStoredOrCountedAsMissed(long seed, @TempDir Path folder) {
        random = new Random(seed);
        TOPICS.forEach(topic -> log.put(topic, new TreeSet<>()));
        model.put("declared", new TreeMap<>());
        try (SubscriptionFixture opened = new SubscriptionFixture(folder, configuration())) {
            fixture = opened;
            for (int step = 0; step < 400; step++) {
                step(pick(NAMES), pick(TOPICS));
                check("step " + step);
            }
        }
    }

    private void step(String name, String topic) {
        int choice = random.nextInt(100);
        if (choice < 38) {
            send(topic);
        } else if (choice < 54) {
            acknowledge(name, topic);
        } else if (choice < 68) {
            move(name, topic);
        } else if (choice < 86) {
            runRound();
        } else if (choice < 91) {
            purge(topic);
        } else if (choice < 95) {
            remove(name, topic);
        } else if (choice < 99) {
            redeclare();
        } else {
            restart(fixture::crash);
        }
    }

    private void send(String topic) {
        long first = end(topic);
        Throwable refusal = catchThrowable(() -> fixture.send(topic, 1 + random.nextInt(MAX_REQUEST_MESSAGES), 100));
        if (refusal != null) {
            assertThat(refusal).isInstanceOf(StoreFullException.class).hasMessageContaining("a-refuse");
        } else if (declares(topic)) {
            model.get("declared").computeIfAbsent(topic, unused -> place(new ModelCursor(), topic, first));
        }
        for (long position = first; position < end(topic); position++) {
            log.get(topic).add(position);
            for (ModelCursor cursor : cursorsOf(topic)) {
                cursor.owed.add(position);
            }
            if (topic.equals("b-ttl")) {
                ttlStarts.put(position, now());
            }
        }
    }

    private void acknowledge(String name, String topic) {
        ModelCursor cursor = model.getOrDefault(name, Map.of()).get(topic);
        if (cursor != null) {
            Subscription subscription = fixture.get(name);
            long position = random.nextLong(end(topic) + 1);
            boolean isStale = random.nextInt(5) == 0;
            await(subscription.acknowledge(topic, position, subscription.epoch() - (isStale ? 1 : 0)));
            cursor.acknowledge(isStale ? 0 : position);
        }
    }

    /** Follows, commits or resets, with new state in the same update. */
    private void move(String name, String topic) {
        Subscription subscription = await(fixture.subscriptions.open(name, null));
        Map<String, ModelCursor> cursors = model.computeIfAbsent(name, unused -> new TreeMap<>());
        long position = random.nextLong(end(topic) + 1);
        int kind = random.nextInt(3);
        byte[] state = new byte[random.nextInt(300)];
        random.nextBytes(state);
        Update update =
                switch (kind) {
                    case 0 -> new Update().follow(topic, position);
                    case 1 -> new Update().commit(topic, position);
                    default -> new Update().reset(topic, position);
                };
        await(subscription.update(kind == 2 ? update : update.state(topic, state)));

        boolean isNew = !cursors.containsKey(topic);
        ModelCursor cursor = cursors.computeIfAbsent(topic, unused -> new ModelCursor());
        if (isNew || kind == 2 || (kind == 1 && position < cursor.position)) {
            place(cursor, topic, position);
        } else if (kind == 1) {
            cursor.acknowledge(position);
        }
        cursor.state = kind == 2 ? new byte[0] : state;
    }

    private ModelCursor place(ModelCursor cursor, String topic, long position) {
        cursor.position = position;
        cursor.placedAt = now();
        cursor.owed.clear();
        cursor.owed.addAll(log.get(topic).tailSet(position));
        return cursor;
    }

    private void runRound() {
        fixture.base.advanceTime(random.nextInt(4_000));
        fixture.runRound();
        long cutoff = now() - TTL_MILLIS;
        cursorsOf("b-ttl")
                .forEach(
                        cursor -> cursor.miss(position -> Math.max(ttlStarts.get(position), cursor.placedAt) < cutoff));
        for (String topic : TOPICS) {
            NavigableSet<Long> stored = fixture.stored(topic);
            log.put(topic, stored);
            model.forEach((name, cursors) -> {
                boolean mayLose = topic.equals("a-drop")
                        || (topic.equals("a-refuse") && !(name.equals("declared") && declares(topic)));
                if (mayLose && cursors.containsKey(topic)) {
                    cursors.get(topic).miss(position -> !stored.contains(position));
                }
            });
            long needed = fixture.subscriptions.of(topic).stream()
                    .mapToLong(each -> each.cursor(topic).next())
                    .min()
                    .orElse(end(topic));
            assertThat(stored.headSet(needed))
                    .as("what nobody needs of %s", topic)
                    .hasSizeLessThan(MAX_REQUEST_MESSAGES);
        }
    }

    private void purge(String topic) {
        if (!exists(topic)) {
            return;
        }
        long from = random.nextLong(end(topic));
        long to = from + random.nextInt(6);
        boolean deletes = random.nextInt(4) == 0;
        await(
                deletes
                        ? fixture.base.topics().delete(topic, false)
                        : fixture.base.topics().purge(topic, null, new Selection(from, to, null, null), false));
        Predicate<Long> isGone = position -> deletes || (from <= position && position <= to);
        log.get(topic).removeIf(isGone);
        cursorsOf(topic).forEach(cursor -> cursor.miss(isGone));
    }

    private void remove(String name, String topic) {
        if (!model.containsKey(name)) {
            return;
        }
        if (random.nextInt(3) > 0 && !(name.equals("declared") && declares(topic))) {
            fixture.update(name, new Update().unfollow(topic));
            model.get(name).remove(topic);
        } else if (!name.equals("declared") || declared.isEmpty()) {
            await(fixture.get(name).delete());
            model.remove(name);
        }
    }

    private void redeclare() {
        declared = pick(DECLARATIONS);
        if (random.nextInt(3) == 0) {
            restart(fixture::reopen);
        } else {
            fixture.base.reload(configuration());
        }
        for (String topic : TOPICS) {
            if (declares(topic) && (exists(topic) || declared.contains(topic))) {
                model.computeIfAbsent("declared", unused -> new TreeMap<>())
                        .computeIfAbsent(topic, unused -> place(new ModelCursor(), topic, end(topic)));
            }
        }
        if (!declared.isEmpty()) {
            model.putIfAbsent("declared", new TreeMap<>());
        }
    }

    /** A start removes a deleted topic that only a pattern matches, unless the consumer has yet to hear of a loss. */
    private void restart(Consumer<String> withConfiguration) {
        model.getOrDefault("declared", new TreeMap<>())
                .keySet()
                .removeIf(topic -> !exists(topic)
                        && end(topic) > 0
                        && declares(topic)
                        && !declared.contains(topic)
                        && !fixture.get("declared").cursor(topic).hasGap());
        withConfiguration.accept(configuration());
    }

    private boolean exists(String topic) {
        TopicState state = fixture.base.store.topic(topic);
        return state != null && !state.isDeleted();
    }

    private void check(String when) {
        assertThat(fixture.subscriptions.all())
                .as(when)
                .map(Subscription::name)
                .containsExactlyElementsOf(model.keySet());
        model.forEach((name, cursors) -> {
            Subscription subscription = fixture.get(name);
            assertThat(subscription.cursors().keySet()).as("%s, %s", when, name).isEqualTo(cursors.keySet());
            cursors.forEach((topic, expected) -> {
                Cursor cursor = subscription.cursor(topic);
                assertThat(List.of(
                                cursor.position(),
                                cursor.missed(),
                                log.get(topic).tailSet(cursor.next())))
                        .as("%s, %s in %s: the position, the missed and the readable", when, name, topic)
                        .isEqualTo(List.of(expected.position, expected.missed, expected.owed));
                assertThat(subscription.state(topic)).as(when).isEqualTo(expected.state);
            });
            assertThat(fixture.lag(name).messages())
                    .as("%s, the lag of %s", when, name)
                    .isEqualTo(cursors.values().stream()
                            .mapToLong(cursor -> cursor.owed.size())
                            .sum());
        });
    }

    private List<ModelCursor> cursorsOf(String topic) {
        return model.values().stream()
                .flatMap(cursors -> Stream.ofNullable(cursors.get(topic)))
                .toList();
    }

    private boolean declares(String topic) {
        return topic.matches(declared.replace("*", ".*").replace(',', '|'));
    }

    private String configuration() {
        return SETTINGS + (declared.isEmpty() ? "" : "sluice.subscription.declared.topics=" + declared);
    }

    private long end(String topic) {
        return fixture.base.store.end(topic);
    }

    private long now() {
        return fixture.base.store.clock().now().elapsed();
    }

    private String pick(List<String> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
