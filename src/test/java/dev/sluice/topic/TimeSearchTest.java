package dev.sluice.topic;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.message.StoredMessage;
import dev.sluice.store.StoreFixture;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TimeSearchTest {
    private static final long HOUR = 3_600_000;
    private static final String CONFIGURATION = "sluice.topic.t.clusters=none";

    private StoreFixture agent;

    @BeforeEach
    void open(@TempDir Path folder) {
        agent = new StoreFixture(folder, CONFIGURATION);
    }

    @AfterEach
    void close() {
        agent.close();
    }

    private void sendHourly(int messages) {
        for (int i = 0; i < messages; i++) {
            agent.send(StoreFixture.message("m"));
            agent.advanceTime(HOUR);
        }
    }

    private void switchOffFor(long millis) {
        agent.close();
        long wall = agent.wall;
        agent.wall = wall + millis;
        agent.open(CONFIGURATION);
    }

    private long positionAt(Object time) {
        return TimeSearch.positionAt(
                agent.store, agent.store.topic(StoreFixture.TOPIC), Moment.parse("since", time.toString()));
    }

    @Test
    void eachPublishTimeFindsItsMessageAcrossDowntimesAndHoles() {
        for (int day = 0; day < 4; day++) {
            sendHourly(8);
            switchOffFor(16 * HOUR);
        }
        agent.topics()
                .purge(StoreFixture.TOPIC, null, new Selection(6L, 17L, null, null), false)
                .join();
        List<StoredMessage> stored = agent.stored();
        for (int i = 0; i < stored.size(); i++) {
            assertThat(positionAt(stored.get(i).getPublishTime()))
                    .isEqualTo(stored.get(i).getPosition());
            assertThat(positionAt(stored.get(i).getPublishTime() + 1))
                    .isEqualTo(i + 1 < stored.size() ? stored.get(i + 1).getPosition() : 32);
        }
        assertThat(List.of(positionAt("1d"), positionAt("100d"), positionAt("0s")))
                .containsExactly(24L, 0L, 32L);
    }

    @ParameterizedTest
    @ValueSource(longs = {-1_790_000_000_000L, 400 * 24 * HOUR})
    void messagesWithImpossibleTimesAreDatedByTheElapsedTime(long error) {
        sendHourly(2);
        agent.stepWallClock(error);
        sendHourly(4);
        agent.stepWallClock(-error);
        sendHourly(2);
        for (int age = 1; age <= 8; age++) {
            assertThat(positionAt(age + "h")).isEqualTo(8 - age);
        }
    }

    @Test
    void anUnsetClockAtYesterdaysStartDoesNotDrawInYesterdaysMessages() {
        long wall = agent.wall;
        agent.stepWallClock(-wall);
        sendHourly(1);
        agent.stepWallClock(wall);
        sendHourly(7);
        switchOffFor(16 * HOUR);
        sendHourly(2);
        assertThat(positionAt("12h")).isEqualTo(8);
    }

    @Test
    void whileTheClockIsUnsetOnlyAnAgeIsTaken() {
        sendHourly(4);
        agent.stepWallClock(-agent.wall);
        assertThat(positionAt("2h")).isEqualTo(2);
        assertThatThrownBy(() -> positionAt("2027-01-15T08:00:00Z")).hasMessageContaining("clock is not set");
    }

    @Test
    void aDelayedMessageWithAnOldTimeDoesNotMoveTheStart() {
        agent.send(StoreFixture.message("delayed").deliverAfter(Duration.ofMinutes(210)));
        sendHourly(6);
        assertThat(agent.values().indexOf("delayed")).isEqualTo(4);
        assertThat(positionAt("5h")).isOne();
    }
}
