package dev.sluice.monitor;

import java.math.BigDecimal;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.StringJoiner;

/** Writes the Prometheus text format, which requires the samples of a metric to be grouped together. */
final class PrometheusWriter {
    private final Map<String, StringBuilder> families = new LinkedHashMap<>();

    /**
     * Adds a sample. By convention, a metric whose name ends in {@code _total} is a counter.
     *
     * @param labels alternating names and values
     */
    void add(String name, String help, double value, String... labels) {
        StringJoiner pairs = new StringJoiner(",", "{", "}").setEmptyValue("");
        for (int i = 0; i < labels.length; i += 2) {
            pairs.add(labels[i] + "=\"" + escape(labels[i + 1]) + '"');
        }
        String type = name.endsWith("_total") ? "counter" : "gauge";
        families.computeIfAbsent(
                        name,
                        unused -> new StringBuilder("# HELP %1$s %2$s\n# TYPE %1$s %3$s\n".formatted(name, help, type)))
                .append(name)
                .append(pairs)
                .append(' ')
                .append(BigDecimal.valueOf(value).stripTrailingZeros().toPlainString())
                .append('\n');
    }

    private static String escape(String value) {
        return value.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n");
    }

    @Override
    public String toString() {
        return String.join("", families.values());
    }
}
