package dev.sluice.message.internal.text;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.message.MessageFields;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class EpochUnitTest {
    private static final long NOW = 1_800_000_000_000L;

    @ParameterizedTest
    @CsvSource({
        "1000000000,epoch seconds",
        "1800003600,epoch seconds",
        "9999999999,epoch seconds",
        "1800003600000000,epoch microseconds",
        "1800003600000000000,epoch nanoseconds"
    })
    void anotherUnitIsNamed(long time, String unit) {
        assertThat(EpochUnit.mistakeIn(time, () -> NOW)).contains(unit);
    }

    @ParameterizedTest
    @ValueSource(longs = {0, 5, 999_999_999, 10_000_000_000L, NOW, MessageFields.MAX_TIME_MILLIS})
    void anyOtherTimePasses(long time) {
        assertThat(EpochUnit.mistakeIn(time, () -> NOW)).isNull();
    }

    @Test
    void aDeviceWhoseClockWasNeverSetMayUseItsOwnTime() {
        long threeWeeksAfterBoot = Duration.ofDays(21).toMillis();
        assertThat(EpochUnit.mistakeIn(threeWeeksAfterBoot, () -> threeWeeksAfterBoot))
                .isNull();
    }
}
