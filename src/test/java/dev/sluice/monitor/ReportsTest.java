package dev.sluice.monitor;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.message.internal.Json;
import org.junit.jupiter.api.Test;

class ReportsTest {
    @Test
    void aSummaryKeepsTheBlockedTopicsAndThenTheLargestBacklogs() {
        Json lanes = new Json();
        for (int i = 0; i < 1_000; i++) {
            lanes.put("t" + i, new Json().put("pending", i).put("error", i == 3 ? "no permission" : null));
        }
        Json status = new Json().put("clusters", new Json().put("cloud", new Json().put("topics", lanes)));
        assertThat(StatusSummary.of(status)
                        .object("clusters")
                        .object("cloud")
                        .object("topics")
                        .names())
                .hasSize(10)
                .startsWith("t3", "t999", "t998");
    }

    @Test
    void samplesOfAMetricStandTogetherAndLabelsStayText() {
        PrometheusWriter out = new PrometheusWriter();
        out.add("a_total", "As.", 12_345_678_901.0, "name", "x\"} 1\n\\");
        out.add("b", "Bs.", 0.25);
        out.add("a_total", "As.", 0, "name", "y");
        assertThat(out).hasToString("""
                # HELP a_total As.
                # TYPE a_total counter
                a_total{name="x\\"} 1\\n\\\\"} 12345678901
                a_total{name="y"} 0
                # HELP b Bs.
                # TYPE b gauge
                b 0.25
                """);
    }
}
