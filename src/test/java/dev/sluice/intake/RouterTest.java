package dev.sluice.intake;

import static dev.sluice.store.StoreFixture.TOPIC;
import static dev.sluice.store.StoreFixture.message;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.message.MessageBuilder;
import dev.sluice.store.StoreFixture;
import dev.sluice.store.log.LaneCounter;
import dev.sluice.store.log.TopicState;
import dev.sluice.testing.Harness;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Requests that are encoded before a reload, and stored after it. */
class RouterTest {
    private static final String A = "sluice.cluster.a.servers=pulsar://a\n";
    private static final String B = "sluice.cluster.b.servers=pulsar://b\n";
    private static final String TO_A = "sluice.topic.*.clusters=a\n";

    @TempDir
    Path folder;

    private static AppendRequestBuilder begin(StoreFixture agent, MessageBuilder... messages) {
        AppendRequestBuilder request = agent.intake.begin(TOPIC, 100);
        Stream.of(messages).map(MessageBuilder::build).forEach(request::add);
        return request;
    }

    /** Returns each lane's accepted messages, after checking that every batch has as many for it as it has counted. */
    private static Map<String, Long> accepted(StoreFixture agent) {
        TopicState topic = agent.store.topic(TOPIC);
        agent.store.read(topic, 0, batch -> {
            for (String cluster : topic.lanes().keySet()) {
                assertThat(batch.chunk().indexesFor(cluster).cardinality())
                        .isEqualTo(batch.chunk().destinations().countFor(cluster));
            }
            return true;
        });
        return topic.lanes().entrySet().stream()
                .collect(Collectors.toMap(
                        Map.Entry::getKey, lane -> lane.getValue().count(LaneCounter.ACCEPTED)));
    }

    @Test
    void untaggedMessagesFollowTheNewSettingsAndTaggedOnesTheirTags() {
        try (StoreFixture agent = new StoreFixture(folder, A + B + TO_A)) {
            AppendRequestBuilder request = begin(
                    agent,
                    message("x".repeat(200_000)),
                    message("untagged"),
                    message("delayed").deliverAfter(1, TimeUnit.HOURS),
                    message("tagged").replicationClusters(List.of("a")),
                    message("local").disableReplication());

            agent.reload(A + B + "sluice.topic.*.clusters=b");
            StoreFixture.commit(request);
            agent.advanceTime(TimeUnit.HOURS.toMillis(2));

            assertThat(accepted(agent)).isEqualTo(Map.of("a", 1L, "b", 3L));
            assertThat(agent.lane("b").pending()).isEqualTo(3);
        }
    }

    @Test
    void theFirstClusterGetsWhatWaitedAndWhatWasInFlight() {
        try (StoreFixture agent = new StoreFixture(folder, "")) {
            agent.send(message("waited"));
            AppendRequestBuilder request = begin(agent, message("in flight"));

            agent.reload(A);
            StoreFixture.commit(request);

            assertThat(accepted(agent)).isEqualTo(Map.of("a", 2L));
        }
    }

    @Test
    void requestsThatShareACommitWithTheSwitchAreCountedByTheirPlaceInIt() throws InterruptedException {
        String reachesB = A + TO_A + "sluice.cluster.a.reaches=b\n";
        try (StoreFixture agent = new StoreFixture(folder, reachesB)) {
            MessageBuilder toBoth = message("v").replicationClusters(List.of("a", "b"));
            AppendRequestBuilder early = begin(agent, toBoth);
            AppendRequestBuilder late = begin(agent, message("untagged"), toBoth);
            CompletableFuture<Boolean> gate = new CompletableFuture<>();
            var unused = agent.store.update(commit -> gate.join());

            CompletableFuture<?> before = early.commit();
            Thread reload = new Thread(() -> agent.reload(A + B));
            reload.start();
            Harness.eventually(() -> assertThat(reload.getState()).isEqualTo(Thread.State.WAITING));
            CompletableFuture<?> after = late.commit();
            gate.complete(true);
            CompletableFuture.allOf(before, after).join();
            reload.join();

            assertThat(accepted(agent)).isEqualTo(Map.of("a", 3L, "b", 2L));
        }
    }
}
