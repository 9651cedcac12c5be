package dev.sluice.compare;

import static dev.sluice.compare.measure.Metric.CPU;
import static dev.sluice.compare.measure.Metric.RATE;

import dev.sluice.compare.measure.Measurements;
import dev.sluice.compare.measure.Metric;
import java.text.DecimalFormat;
import java.text.DecimalFormatSymbols;
import java.util.List;
import java.util.Locale;

/** A line of the comparison's table. */
record ResultLine(String work, String sluice, String baseline, String target, String result, boolean met) {
    static final List<String> COLUMNS = List.of("Work", "Sluice", "Beside", "Target", "Result", "Met");

    static ResultLine faster(String work, Measurements ours, String peer, Measurements theirs, double factor) {
        double ratio = ours.ratioTo(theirs, RATE);
        return new ResultLine(
                work,
                ours.format(RATE, CPU),
                peer + ": " + theirs.format(RATE, CPU),
                times(factor),
                times(ratio),
                ratio >= factor);
    }

    static ResultLine smaller(
            String work, Metric metric, Measurements ours, String peer, Measurements theirs, double factor) {
        double ratio = ours.ratioTo(theirs, metric);
        return new ResultLine(
                work,
                ours.format(metric),
                peer + ": " + theirs.format(metric),
                "at most " + times(factor),
                times(ratio),
                ratio <= factor);
    }

    static ResultLine within(String work, Measurements ours, Metric metric, String yardstick, double limit) {
        return new ResultLine(
                work,
                ours.format(metric),
                yardstick,
                "at most " + metric.format(limit),
                times(ours.get(metric) / limit) + " the limit",
                ours.get(metric) <= limit);
    }

    static ResultLine atLeast(String work, Measurements ours, Metric metric, double limit) {
        return new ResultLine(
                work,
                ours.format(metric),
                "",
                "at least " + metric.format(limit),
                times(ours.get(metric) / limit) + " the target",
                ours.get(metric) >= limit);
    }

    static String times(double ratio) {
        return new DecimalFormat("0.##x", DecimalFormatSymbols.getInstance(Locale.ROOT)).format(ratio);
    }

    ResultLine requiringHalfTheCpu(Measurements ours, Measurements theirs) {
        double ratio = ours.ratioTo(theirs, CPU);
        return new ResultLine(
                work,
                sluice,
                baseline,
                target + " at 0.5x the CPU",
                result + " at " + times(ratio),
                met && ratio <= 0.5);
    }

    /** Adds another peer's result, on which the target does not depend. */
    ResultLine withPeer(String peer, Measurements theirs) {
        return withNote(peer, theirs.format(RATE, CPU));
    }

    /** Adds a figure that shows what limits the result. */
    ResultLine withNote(String what, String figure) {
        String note = (baseline.isEmpty() ? "" : "; ") + what + ": " + figure;
        return new ResultLine(work, sluice, baseline + note, target, result, met);
    }

    List<String> cells() {
        return List.of(work, sluice, baseline, target, result, met ? "yes" : "**no**");
    }
}
