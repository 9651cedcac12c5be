package dev.sluice.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.channel.embedded.EmbeddedChannel;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class SlowClientDetectorTest {
    private final EmbeddedChannel channel = new EmbeddedChannel();
    private boolean wanted = true;
    private int stalls;
    private final SlowClientDetector detector =
            new SlowClientDetector(channel.eventLoop(), () -> wanted, () -> stalls++);

    @BeforeEach
    void start() {
        channel.freezeTime();
        detector.start(16_000);
    }

    private void transfer(int seconds, int bytesPerSecond) {
        for (int tick = 0; tick < 4 * seconds; tick++) {
            detector.transferred(bytesPerSecond / 4);
            pass(250);
        }
    }

    private void pass(long millis) {
        channel.advanceTimeBy(millis, TimeUnit.MILLISECONDS);
        channel.runScheduledPendingTasks();
    }

    @Test
    void aClientMustTransferASixteenthEachSecond() {
        transfer(10, 1_000);
        assertThat(stalls).isZero();
        transfer(10, 500);
        assertThat(stalls).isOne();
    }

    @Test
    void aStalledClientStaysUntilOthersWait() {
        wanted = false;
        transfer(60, 0);
        assertThat(stalls).isZero();
        wanted = true;
        pass(250);
        assertThat(stalls).isOne();
    }

    @Test
    void aPauseOfTheAgentIsNotHeldAgainstTheClient() {
        pass(60_000);
        transfer(1, 4_000);
        detector.stop();
        transfer(10, 0);
        assertThat(stalls).isZero();
    }
}
