package dev.sluice.compare;

import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The outcome of one trial, or the medians of several. */
final class Figures {
    private final Map<Figure, Double> values = new EnumMap<>(Figure.class);

    static Figures medians(List<Figures> rounds) {
        Figures medians = new Figures();
        for (Figure figure : rounds.get(0).values.keySet()) {
            double[] sorted = rounds.stream()
                    .mapToDouble(round -> round.get(figure))
                    .sorted()
                    .toArray();
            medians.with(figure, (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2);
        }
        return medians;
    }

    Figures with(Figure figure, double value) {
        values.put(figure, value);
        return this;
    }

    double get(Figure figure) {
        return Objects.requireNonNull(values.get(figure), figure::name);
    }

    double over(Figures other, Figure figure) {
        return get(figure) / other.get(figure);
    }

    String show(Figure... figures) {
        return Stream.of(figures).map(figure -> figure.format(get(figure))).collect(Collectors.joining(", "));
    }

    @Override
    public String toString() {
        return show(values.keySet().toArray(Figure[]::new));
    }
}
