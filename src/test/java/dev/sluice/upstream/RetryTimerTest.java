package dev.sluice.upstream;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.upstream.UpstreamException.Scope;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RetryTimerTest {
    private static final long DAY_MILLIS = TimeUnit.DAYS.toMillis(1);

    /** A TLS handshake with a chain of certificates, a login, and a refused request. */
    private static final long BYTES_PER_CONNECTION = 7_000;

    private final Random jitter = new Random(1);

    @ParameterizedTest
    @ValueSource(ints = {1, 3})
    void aRefusalCostsUnderAMegabyteADay(int connections) {
        RetryTimer timer = new RetryTimer(5_000, connections);
        long bytes = 0;
        for (long now = 0; now < DAY_MILLIS; now = timer.retryAt()) {
            bytes += connections * BYTES_PER_CONNECTION;
            timer.failed(Scope.TOPIC, now, jitter);
        }

        assertThat(bytes).isLessThan(1_000_000);
    }

    @Test
    void anOutageIsRetriedSoonEvenAfterManyRefusals() {
        RetryTimer timer = new RetryTimer(5_000, 3);
        for (int i = 0; i < 30; i++) {
            timer.failed(Scope.CLUSTER, 0, jitter);
            timer.failed(Scope.LINK, 0, jitter);
        }

        assertThat(timer.retryAt()).isBetween(2_500L, 5_000L);
    }
}
