package dev.sluice.monitor;

import java.math.BigDecimal;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.StringJoiner;

/** Writes Prometheus's text format, in which the samples of a metric must stand together. */
final class Exposition {
    private final Map<String, StringBuilder> families = new LinkedHashMap<>();

    /**
     * Adds a sample. By the convention for names, one that ends in _total is a counter.
     *
     * @param labels names and values in turn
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
