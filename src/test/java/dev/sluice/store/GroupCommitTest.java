package dev.sluice.store;

import static dev.sluice.store.StoreFixture.TOPIC;
import static dev.sluice.store.StoreFixture.chunk;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.store.disk.RefusedException;
import dev.sluice.store.log.Commit;
import dev.sluice.store.log.TopicState;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What one job of a group commit can and cannot do to the others. */
class GroupCommitTest {
    private static final Duration WAIT = Duration.ofMinutes(1);

    private StoreFixture fixture;
    private Store store;

    @BeforeEach
    void open(@TempDir Path directory) {
        fixture = new StoreFixture(directory, "");
        store = fixture.store;
    }

    @AfterEach
    void close() {
        fixture.close();
    }

    @Test
    void aJobThatThrowsFailsAloneAndLeavesNoTrace() {
        AtomicBoolean callbackRan = new AtomicBoolean();
        long syncs = store.syncCount();

        List<CompletableFuture<?>> answers = inOneCommit(List.of(
                commit -> {
                    commit.append(TOPIC, chunk("before"));
                    store.connectorStates().put(commit, "c", "overwritten", new byte[] {1});
                },
                commit -> {
                    commit.append(TOPIC, chunk("small"));
                    commit.append(TOPIC, chunk("large".repeat(10_000)));
                    commit.append("new-topic", chunk("lost"));
                    store.schedule().add(commit, TOPIC, true, Long.MAX_VALUE / 4, chunk("delayed"));
                    store.connectorStates().put(commit, "c", "overwritten", new byte[] {2});
                    store.connectorStates().put(commit, "c", "added", new byte[] {2});
                    commit.afterSync(() -> callbackRan.set(true));
                    throw new IllegalStateException("a bug");
                },
                commit -> commit.append(TOPIC, chunk("after"))));

        assertThat(answers.get(0)).succeedsWithin(WAIT);
        assertThat(answers.get(1)).failsWithin(WAIT).withThrowableThat().withMessageContaining("a bug");
        assertThat(answers.get(2)).succeedsWithin(WAIT);
        assertThat(store.syncCount()).isEqualTo(syncs + 1);
        assertThat(callbackRan).isFalse();
        fixture.reopen("");
        assertThat(fixture.values()).containsExactly("before", "after");
        assertThat(fixture.store.topics())
                .singleElement()
                .extracting(TopicState::end, TopicState::stored, TopicState::delayed)
                .containsExactly(2L, 2L, 0L);
        assertThat(fixture.store.schedule().heads().isEmpty()).isTrue();
        assertThat(fixture.store.connectorStates().get("c", "overwritten")).containsExactly(1);
        assertThat(fixture.store.connectorStates().get("c", "added")).isNull();
    }

    @Test
    void aJobThatRefusesKeepsWhatItWroteBefore() {
        CompletableFuture<?> answer = store.update(commit -> {
            store.connectorStates().put(commit, "c", "kept", new byte[] {1});
            throw new RefusedException("no");
        });

        assertThat(answer).failsWithin(WAIT).withThrowableThat().withCauseInstanceOf(RefusedException.class);
        assertThat(store.connectorStates().get("c", "kept")).containsExactly(1);
    }

    @Test
    void aCallbackThatThrowsAfterTheSyncFailsNoJobAndSkipsNoOtherCallback() {
        AtomicInteger calls = new AtomicInteger();
        Runnable broken = () -> {
            calls.incrementAndGet();
            throw new IllegalStateException("a bug");
        };
        store.onTopicChange(topic -> broken.run());
        store.onTopicChange(topic -> broken.run());
        store.newReader(TOPIC, null).onAppend(broken);
        store.newReader(TOPIC, null).onAppend(broken);

        List<CompletableFuture<?>> answers = inOneCommit(List.of(
                commit -> commit.afterSync(broken),
                commit -> commit.afterSync(broken),
                commit -> commit.append(TOPIC, chunk("stored"))));

        assertThat(answers).allSatisfy(answer -> assertThat(answer).succeedsWithin(WAIT));
        assertThat(calls).hasValue(6);
        assertThat(store.failure()).isNull();
        assertThat(fixture.values()).containsExactly("stored");
    }

    private List<CompletableFuture<?>> inOneCommit(List<Consumer<Commit>> jobs) {
        Semaphore allQueued = new Semaphore(0);
        var unused = store.update(commit -> allQueued.acquireUninterruptibly());
        List<CompletableFuture<?>> answers = new ArrayList<>();
        jobs.forEach(job -> answers.add(store.update(job)));
        allQueued.release();
        return answers;
    }
}
