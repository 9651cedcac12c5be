package dev.sluice.upstream;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ResponseTimeoutTest {
    private static final long BASE = 8_000;

    private final ResponseTimeout timeout = new ResponseTimeout(BASE);

    @Test
    void theFirstBatchFitsTheSlowestLinkAndAMeasuredFastLinkIsGivenUpSoon() {
        assertThat(timeout.millisFor(0)).isEqualTo(BASE);
        assertThat(timeout.millisFor(32_000)).isEqualTo(BASE + 16_000);

        timeout.onResponse(1_000_000, 10, 10);
        assertThat(timeout.millisFor(1_000_000)).isEqualTo(BASE + 30);
    }

    @Test
    void expiriesLengthenTheWaitUntilALargeRequestFitsTheSlowestLink() {
        timeout.onResponse(1_000_000, 10, 10);
        IntStream.range(0, 10).forEach(i -> timeout.onExpiry());

        assertThat(timeout.millisFor(1_000_000)).isEqualTo(BASE + 500_000);
        assertThat(timeout.millisFor(100)).isEqualTo(8 * BASE);
        assertThat(timeout.millisFor(0)).isEqualTo(BASE);
    }

    @Test
    void aBrokerThatDelaysItsResponsesIsNotCutOffAgain() {
        timeout.onExpiry();
        timeout.onResponse(100, 12_000, 12_000);

        assertThat(timeout.millisFor(100)).isEqualTo(24_000);
    }
}
