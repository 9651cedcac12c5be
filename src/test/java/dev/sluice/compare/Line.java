package dev.sluice.compare;

import static dev.sluice.compare.Figure.BYTES;
import static dev.sluice.compare.Figure.CPU;
import static dev.sluice.compare.Figure.RATE;

import java.text.DecimalFormat;
import java.text.DecimalFormatSymbols;
import java.util.List;
import java.util.Locale;

/** A line of the comparison's table. */
record Line(String work, String sluice, String yardstick, String target, String result, boolean met) {
    static final List<String> COLUMNS = List.of("Work", "Sluice", "Beside", "Target", "Result", "Met");

    static Line faster(String work, Figures ours, String peer, Figures theirs, double factor) {
        double ratio = ours.over(theirs, RATE);
        return new Line(
                work,
                ours.show(RATE, CPU),
                peer + ": " + theirs.show(RATE, CPU),
                times(factor),
                times(ratio),
                ratio >= factor);
    }

    static Line smaller(String work, Figures ours, String peer, Figures theirs, double factor) {
        double ratio = ours.over(theirs, BYTES);
        return new Line(
                work,
                ours.show(BYTES),
                peer + ": " + theirs.show(BYTES),
                "at most " + times(factor),
                times(ratio),
                ratio <= factor);
    }

    static Line within(String work, Figures ours, Figure figure, String yardstick, double limit) {
        return new Line(
                work,
                ours.show(figure),
                yardstick,
                "at most " + figure.format(limit),
                times(ours.get(figure) / limit) + " the limit",
                ours.get(figure) <= limit);
    }

    static String times(double ratio) {
        return new DecimalFormat("0.##x", DecimalFormatSymbols.getInstance(Locale.ROOT)).format(ratio);
    }

    Line atHalfTheCpu(Figures ours, Figures theirs) {
        double ratio = ours.over(theirs, CPU);
        return new Line(
                work,
                sluice,
                yardstick,
                target + " at 0.5x the CPU",
                result + " at " + times(ratio),
                met && ratio <= 0.5);
    }

    /** Names a further peer, on which the target does not depend. */
    Line alsoBeside(String peer, Figures theirs) {
        return noting(peer, theirs.show(RATE, CPU));
    }

    /** Adds a figure that shows what limits the result. */
    Line noting(String what, String figure) {
        return new Line(work, sluice, yardstick + "; " + what + ": " + figure, target, result, met);
    }

    List<String> cells() {
        return List.of(work, sluice, yardstick, target, result, met ? "yes" : "**no**");
    }
}
