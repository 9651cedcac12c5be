package dev.sluice.compare.measure;

import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The outcome of one trial, or the medians of several. */
public final class Measurements {
    private final Map<Metric, Double> values = new EnumMap<>(Metric.class);

    public static Measurements medians(List<Measurements> rounds) {
        Measurements medians = new Measurements();
        for (Metric metric : rounds.get(0).values.keySet()) {
            double[] sorted = rounds.stream()
                    .mapToDouble(round -> round.get(metric))
                    .sorted()
                    .toArray();
            medians.with(metric, (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2);
        }
        return medians;
    }

    public Measurements with(Metric metric, double value) {
        values.put(metric, value);
        return this;
    }

    public double get(Metric metric) {
        return Objects.requireNonNull(values.get(metric), metric::name);
    }

    public double ratioTo(Measurements other, Metric metric) {
        return get(metric) / other.get(metric);
    }

    public String format(Metric... metrics) {
        return Stream.of(metrics).map(metric -> metric.format(get(metric))).collect(Collectors.joining(", "));
    }

    @Override
    public String toString() {
        return format(values.keySet().toArray(Metric[]::new));
    }
}
