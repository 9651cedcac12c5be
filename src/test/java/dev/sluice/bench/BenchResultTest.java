package dev.sluice.bench;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class BenchResultTest {
    private final BenchResult drain =
            new BenchResult("drain", 3_000, 2_000_000_000L).perMessage(Figure.WIRE_BYTES_PER_MESSAGE, 100_000);
    private final BenchResult alarm = new BenchResult("alarm", 1).latencies(List.of(1_500_000L));

    @Test
    void jsonHasOnlyTheFiguresThatWereMeasured() {
        assertThat(drain.toJson())
                .hasToString(
                        "{\"scenario\":\"drain\",\"messages\":3000,\"perSecond\":1500,\"wireBytesPerMessage\":33.33}");
    }

    @Test
    void theTableHasAColumnForEachFigureOfAnyResult() {
        assertThat(BenchResult.toTable(List.of(drain, alarm)))
                .containsExactly(
                        List.of("SCENARIO", "MSG/S", "P50 MS", "P99 MS", "WIRE B/MSG"),
                        List.of("drain", "1,500", "-", "-", "33.3"),
                        List.of("alarm", "-", "1.50", "1.50", "-"));
    }
}
