package dev.sluice.bench;

import dev.sluice.message.internal.Json;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/** The figures of one scenario. A figure that does not apply is left out. */
public final class BenchResult {
    private static final double BYTES_PER_MIB = 1 << 20;

    private final String scenario;
    private final long messages;
    private final Map<Figure, Number> figures = new LinkedHashMap<>();

    /** Starts a result without a throughput, for a scenario that measures only latency. */
    BenchResult(String scenario, long messages) {
        this.scenario = scenario;
        this.messages = messages;
    }

    BenchResult(String scenario, long messages, long elapsedNanos) {
        this(scenario, messages);
        figures.put(Figure.PER_SECOND, Math.round(messages * 1e9 / elapsedNanos));
    }

    BenchResult latencies(List<Long> nanos) {
        List<Long> sorted = nanos.stream().sorted().toList();
        if (!sorted.isEmpty()) {
            put(Figure.P50_MILLIS, sorted.get(sorted.size() / 2) / 1e6);
            put(Figure.P99_MILLIS, sorted.get(sorted.size() * 99 / 100) / 1e6);
        }
        return this;
    }

    BenchResult cpu(long nanos) {
        return put(Figure.CPU_SECONDS_PER_MILLION, nanos / 1e3 / messages);
    }

    /** Adds what the agent used between two readings. */
    BenchResult usage(ScratchAgent.Usage before, ScratchAgent.Usage after) {
        figures.put(Figure.SYNCS, after.syncs() - before.syncs());
        return mebibytes(Figure.IDLE_MIB, before.privateBytes())
                .mebibytes(Figure.PEAK_MIB, after.peakPrivateBytes())
                .cpu(after.cpuNanos() - before.cpuNanos());
    }

    BenchResult mebibytes(Figure figure, long bytes) {
        return put(figure, bytes / BYTES_PER_MIB);
    }

    BenchResult perMessage(Figure figure, long bytes) {
        return put(figure, (double) bytes / messages);
    }

    /** Adds a figure, rounded to two decimals. */
    BenchResult put(Figure figure, double value) {
        figures.put(figure, Math.round(value * 100) / 100.0);
        return this;
    }

    public Json toJson() {
        Json json = new Json().put("scenario", scenario).put("messages", messages);
        figures.forEach((figure, value) -> json.put(figure.jsonField, value));
        return json;
    }

    /** Returns a row of headings and a row for each result, with a column for each figure that any result has. */
    public static List<List<String>> toTable(List<BenchResult> results) {
        Set<Figure> columns = EnumSet.noneOf(Figure.class);
        results.forEach(result -> columns.addAll(result.figures.keySet()));
        List<List<String>> rows = new ArrayList<>();
        rows.add(row("SCENARIO", columns, figure -> figure.heading));
        results.forEach(result -> rows.add(row(result.scenario, columns, result::cell)));
        return rows;
    }

    private static List<String> row(String label, Set<Figure> columns, Function<Figure, String> cell) {
        return Stream.concat(Stream.of(label), columns.stream().map(cell)).toList();
    }

    private String cell(Figure figure) {
        Number value = figures.get(figure);
        return value == null ? "-" : figure.format(value);
    }
}
