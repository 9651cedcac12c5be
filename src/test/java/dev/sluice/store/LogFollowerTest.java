package dev.sluice.store;

import static dev.sluice.store.StoreFixture.TOPIC;
import static dev.sluice.store.StoreFixture.chunk;
import static dev.sluice.store.StoreFixture.message;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.runtime.Registration;
import dev.sluice.store.log.LogFollower;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LogFollowerTest {
    private StoreFixture fixture;

    @BeforeEach
    void open(@TempDir Path directory) {
        fixture = new StoreFixture(directory, "sluice.cluster.a.servers=a:1");
    }

    @AfterEach
    void close() {
        fixture.close();
    }

    @Test
    void eachFollowerHoldsTheLogUntilItAdvancesOrCloses() {
        LogFollower first = fixture.store.follow(TOPIC, 0);
        LogFollower second = fixture.store.follow(TOPIC, 2);
        Stream.of("0", "1", "2", "3").forEach(value -> fixture.send(message(value)));
        fixture.deliver("a");
        fixture.advanceTime(Duration.ofDays(1).toMillis());

        assertThat(afterTrimming()).containsExactly("0", "1", "2", "3");
        first.advanceTo(1);
        assertThat(afterTrimming()).containsExactly("1", "2", "3");
        first.close();
        assertThat(afterTrimming()).containsExactly("2", "3");
        second.close();
        assertThat(afterTrimming()).isEmpty();
    }

    @Test
    void eachListenerHearsOfAppendsUntilItIsClosed() {
        List<String> heard = new CopyOnWriteArrayList<>();
        LogFollower first = listen("first", heard);
        listen("second", heard);
        Registration changes = fixture.store.onTopicChange(topic -> heard.add("change " + topic.end()));

        fixture.send(message("0"), message("1"));
        first.close();
        changes.close();
        fixture.send(message("2"));
        fixture.deliver("a");

        assertThat(heard).containsExactlyInAnyOrder("first 2", "second 2", "change 2", "second 1");
    }

    @Test
    void aFollowerCanDelayTheAnswersForItsOwnTopicAndNoOthers() {
        CompletableFuture<Boolean> caughtUp = new CompletableFuture<>();
        fixture.store.follow(TOPIC, 0).setListener((messages, rawBytes) -> caughtUp);

        CompletableFuture<Long> delayed = fixture.store.accept(TOPIC, commit -> commit.append(TOPIC, chunk("m")));
        fixture.store
                .accept("other", commit -> commit.append("other", chunk("m")))
                .join();

        assertThat(fixture.values()).containsExactly("m");
        assertThat(delayed).isNotDone();
        caughtUp.complete(true);
        assertThat(delayed).isCompletedWithValue(0L);
    }

    private LogFollower listen(String name, List<String> heard) {
        LogFollower follower = fixture.store.follow(TOPIC, 0);
        follower.setListener((messages, rawBytes) -> {
            heard.add(name + " " + messages);
            return LogFollower.Listener.NO_DELAY;
        });
        return follower;
    }

    private List<String> afterTrimming() {
        fixture.saveTablesAndTrim();
        return fixture.values();
    }
}
