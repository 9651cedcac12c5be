package dev.sluice.store;

import static dev.sluice.store.Rig.message;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DelayTest {
    private static final Duration HOUR = Duration.ofHours(1);
    private static final long YEAR = Duration.ofDays(365).toMillis();

    @TempDir
    Path folder;

    @Test
    void aMessageIsNeverEarlyAndKeepsTheTimeAtWhichItWasAccepted() {
        try (Rig rig = new Rig(folder, "")) {
            long accepted = rig.send(
                            message("at").deliverAt(rig.wall + 1_000),
                            message("after").deliverAfter(Duration.ofSeconds(2)))
                    .time();
            rig.pass(999);
            assertThat(rig.values()).isEmpty();
            rig.pass(1);
            assertThat(rig.values()).containsExactly("at");
            rig.pass(1_000);
            assertThat(rig.values()).containsExactly("at");
            rig.pass(1);
            assertThat(rig.stored())
                    .extracting(message -> message.getEventTime())
                    .containsExactly(accepted, accepted);
        }
    }

    @Test
    void oneThatIsAlreadyDueJoinsAtOnceButOvertakesNoneOfItsDueTime() {
        try (Rig rig = new Rig(folder, "")) {
            assertThat(rig.send(message("past").deliverAt(1)).appended()).isEqualTo(1);
            long due = rig.wall + YEAR;
            rig.send(message("first").deliverAt(due));
            rig.wall = due;
            rig.send(message("second").deliverAt(due));
            rig.release();
            assertThat(rig.values()).containsExactly("past", "first", "second");
        }
    }

    @Test
    void thoseThatFellDueWhileTheAgentWasOffGoFirstInDueOrder() {
        try (Rig rig = new Rig(folder, "")) {
            rig.send(
                    message("4").deliverAt(rig.wall + 4 * HOUR.toMillis()),
                    message("3").deliverAfter(HOUR.multipliedBy(3)),
                    message("2").deliverAt(rig.wall + 2 * HOUR.toMillis()),
                    message("1").deliverAfter(HOUR),
                    message("later").deliverAfter(HOUR.multipliedBy(6)));
            rig.close();
            rig.step(5 * HOUR.toMillis());
            rig.open("");
            rig.send(message("new"));
            assertThat(rig.values()).containsExactly("1", "2", "3", "4", "new");
        }
    }

    @Test
    void deliverAfterIgnoresStepsOfTheClockAndImplausibleTimeOff() {
        try (Rig rig = new Rig(folder, "")) {
            rig.send(message("m").deliverAfter(HOUR));
            rig.step(YEAR);
            rig.release();
            for (long wallAtNextStart : new long[] {rig.wall + YEAR, 0, 1_800_000_000_000L}) {
                rig.close();
                rig.wall = wallAtNextStart;
                rig.open("");
            }
            rig.pass(HOUR.toMillis());
            assertThat(rig.values()).isEmpty();
            rig.pass(1);
            assertThat(rig.values()).containsExactly("m");
        }
    }
}
