package dev.sluice.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.message.internal.Json;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class RetryTest {
    private final SluiceException unreachable = new SluiceException.Unreachable("away", null);

    private int attempts;

    @Test
    void retriesWhileTheAgentIsUnreachableOrFull() throws SluiceException {
        assertThat(Retry.withTimeout(0, failingWith(unreachable, refused(503)))).isEqualTo("done");
        assertThat(attempts).isEqualTo(3);
    }

    @Test
    void doesNotRetryAnyOtherRefusal() {
        SluiceException refused = refused(400);
        assertThatThrownBy(() -> Retry.withTimeout(0, failingWith(refused))).isSameAs(refused);
    }

    @Test
    void triesOnceEvenIfTheTimeoutHasAlreadyPassed() {
        long aMinuteAgo = System.nanoTime() - TimeUnit.MINUTES.toNanos(1);
        assertThatThrownBy(() -> Retry.withTimeout(aMinuteAgo, 1_000, failingWith(unreachable)))
                .isSameAs(unreachable);
        assertThat(attempts).isOne();
    }

    private AgentCall<String> failingWith(SluiceException... failures) {
        return () -> {
            if (attempts++ < failures.length) {
                throw failures[attempts - 1];
            }
            return "done";
        };
    }

    private static SluiceException refused(int status) {
        return new SluiceException.Refused(status, new Json());
    }
}
