package dev.sluice.store;

import static dev.sluice.store.StoreFixture.message;
import static dev.sluice.testing.Harness.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.message.Message;
import dev.sluice.runtime.MemoryPool;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DelayTest {
    private static final Duration HOUR = Duration.ofHours(1);
    private static final long YEAR = Duration.ofDays(365).toMillis();

    @TempDir
    Path folder;

    @Test
    void aMessageIsNeverEarlyAndKeepsTheTimeAtWhichItWasAccepted() {
        try (StoreFixture fixture = new StoreFixture(folder, "")) {
            long accepted = fixture.send(
                            message("at").deliverAt(fixture.wall + 1_000),
                            message("after").deliverAfter(Duration.ofSeconds(2)))
                    .time();
            fixture.advanceTime(999);
            assertThat(fixture.values()).isEmpty();
            fixture.advanceTime(1);
            assertThat(fixture.values()).containsExactly("at");
            fixture.advanceTime(1_000);
            assertThat(fixture.values()).containsExactly("at");
            fixture.advanceTime(1);
            assertThat(fixture.stored())
                    .extracting(message -> message.getEventTime())
                    .containsExactly(accepted, accepted);
        }
    }

    @Test
    void aLargeMessageIsReleasedInOrderAndOnlyWithMemoryForIt() {
        try (StoreFixture fixture = new StoreFixture(folder, "")) {
            byte[] large = new byte[2 << 20];
            new Random(1).nextBytes(large);
            fixture.send(
                    message("before").deliverAt(fixture.wall + 1),
                    Message.builder().value(large).deliverAt(fixture.wall + 2),
                    message("after").deliverAt(fixture.wall + 3));
            MemoryPool pool = fixture.store.memory().large();
            MemoryPool.Reservation taken = pool.charge(pool.capacity());
            fixture.stepWallClock(3);

            eventually(() -> assertThat(pool.hasWaiters()).isTrue());
            taken.close();
            eventually(
                    () -> assertThat(fixture.stored()).extracting(Message::size).containsExactly(6, large.length, 5));
        }
    }

    @Test
    void aDueMessageIsAppendedAtOnceButOvertakesNoEarlierOne() {
        try (StoreFixture fixture = new StoreFixture(folder, "")) {
            assertThat(fixture.send(message("past").deliverAt(1)).appended()).isEqualTo(1);
            long due = fixture.wall + YEAR;
            fixture.send(message("first").deliverAt(due));
            fixture.wall = due;
            fixture.send(message("second").deliverAt(due));
            fixture.release();
            assertThat(fixture.values()).containsExactly("past", "first", "second");
        }
    }

    @Test
    void messagesThatBecameDueDuringDowntimeComeFirstInDueOrder() {
        try (StoreFixture fixture = new StoreFixture(folder, "")) {
            fixture.send(
                    message("4").deliverAt(fixture.wall + 4 * HOUR.toMillis()),
                    message("3").deliverAfter(HOUR.multipliedBy(3)),
                    message("2").deliverAt(fixture.wall + 2 * HOUR.toMillis()),
                    message("1").deliverAfter(HOUR),
                    message("later").deliverAfter(HOUR.multipliedBy(6)));
            fixture.close();
            fixture.stepWallClock(5 * HOUR.toMillis());
            fixture.open("");
            fixture.send(message("new"));
            assertThat(fixture.values()).containsExactly("1", "2", "3", "4", "new");
        }
    }

    @Test
    void deliverAfterIgnoresStepsOfTheClockAndImplausibleTimeOff() {
        try (StoreFixture fixture = new StoreFixture(folder, "")) {
            fixture.send(message("m").deliverAfter(HOUR));
            fixture.stepWallClock(YEAR);
            fixture.release();
            for (long wallAtNextStart : new long[] {fixture.wall + YEAR, 0, 1_800_000_000_000L}) {
                fixture.close();
                fixture.wall = wallAtNextStart;
                fixture.open("");
            }
            fixture.advanceTime(HOUR.toMillis());
            assertThat(fixture.values()).isEmpty();
            fixture.advanceTime(1);
            assertThat(fixture.values()).containsExactly("m");
        }
    }
}
