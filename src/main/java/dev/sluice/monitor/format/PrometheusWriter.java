package dev.sluice.monitor.format;

import java.math.BigDecimal;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.StringJoiner;

/** Writes the Prometheus text format, which requires the samples of a metric to be grouped together. */
public final class PrometheusWriter {
    private final Map<String, StringBuilder> families = new LinkedHashMap<>();

    /**
     * Returns a scope for samples whose names share a prefix, and which have the same labels.
     *
     * @param labels alternating names and values
     */
    public Scope scope(String prefix, String... labels) {
        StringJoiner pairs = new StringJoiner(",", "{", "}").setEmptyValue("");
        for (int i = 0; i < labels.length; i += 2) {
            pairs.add(labels[i] + "=\"" + escape(labels[i + 1]) + '"');
        }
        return new Scope(prefix, pairs.toString());
    }

    public final class Scope {
        private final String prefix;
        private final String labels;

        private Scope(String prefix, String labels) {
            this.prefix = prefix;
            this.labels = labels;
        }

        public Scope add(String name, String help, long value) {
            return add(name, help, BigDecimal.valueOf(value));
        }

        public Scope add(String name, String help, double value) {
            return add(name, help, BigDecimal.valueOf(value).stripTrailingZeros());
        }

        private Scope add(String name, String help, BigDecimal value) {
            families.computeIfAbsent(prefix + name, metric -> header(metric, help))
                    .append(prefix + name + labels + " " + value.toPlainString() + "\n");
            return this;
        }
    }

    /** By convention, a metric whose name ends in {@code _total} is a counter. */
    private static StringBuilder header(String metric, String help) {
        String type = metric.endsWith("_total") ? "counter" : "gauge";
        return new StringBuilder("# HELP %1$s %2$s\n# TYPE %1$s %3$s\n".formatted(metric, help, type));
    }

    private static String escape(String value) {
        return value.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n");
    }

    @Override
    public String toString() {
        return String.join("", families.values());
    }
}
