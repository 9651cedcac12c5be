package dev.sluice.compare;

import static dev.sluice.compare.measure.Metric.CPU;
import static dev.sluice.compare.measure.Metric.PEAK_MEMORY;
import static dev.sluice.compare.measure.Metric.RATE;

import dev.sluice.bench.Samples;
import dev.sluice.compare.load.Values;
import dev.sluice.compare.load.Workload;
import dev.sluice.compare.measure.Measurements;
import dev.sluice.compare.measure.Trial;
import dev.sluice.compare.servers.IntakeMethod;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Measures inputs that the agent was not tuned for, each through every intake method that supports it and then through
 * the drain.
 */
final class UnusualInputs {
    static final List<String> COLUMNS =
            List.of("Case", "Way", "Messages", "MB/s", "CPU", "Peak memory", "Time, CPU and memory against a tenth");

    private record Variant(String title, Workload workload) {}

    private final RunContext context;

    UnusualInputs(RunContext context) {
        this.context = context;
    }

    Map<String, Callable<List<List<String>>>> all() {
        Map<String, Callable<List<List<String>>>> cases = new LinkedHashMap<>();
        cases.put("plain", () -> measure(variant("200-byte JSON", workload -> {})));
        cases.put(
                "tiny",
                () -> measure(new Variant(
                        "20-byte messages", new Workload(Samples.readings(20), context.scaledMessages(2)))));
        cases.put(
                "huge",
                () -> measure(
                        new Variant("1 MB messages", new Workload(Values.series(), context.scaledMessages(5_000)))));
        cases.put(
                "names",
                () -> measure(new Variant(
                        "1 MB messages of 55,000 distinct field names",
                        new Workload(Samples.readings(1_000_000), context.scaledMessages(10_000)))));
        cases.put(
                "incompressible",
                () -> measure(new Variant(
                        "Incompressible",
                        new Workload(Values.noise(), context.scaledMessages(4))
                                .with(workload -> workload.json = false))));
        cases.put(
                "properties",
                () -> measure(
                        new Variant("20 properties", context.workload(10).with(workload -> workload.properties = 20))));
        cases.put("clusters", () -> measure(variant("8 clusters", workload -> workload.clusters = 8)));
        cases.put("delayed", () -> measure(variant("All delayed", workload -> workload.delaySeconds = 3_600)));
        cases.put(
                "tags",
                () -> measure(variant("Mixed tags, 3 clusters", workload -> {
                    workload.clusters = 3;
                    workload.mixedTags = true;
                })));
        cases.put(
                "draining",
                () -> measure(variant("Intake while draining", workload -> {
                    workload.backlog = context.scaledMessages(2);
                    workload.draining = true;
                })));
        cases.put("topics", () -> tenfold("%,d topics", 100, context::spreadOver));
        cases.put(
                "keys",
                () -> tenfold(
                        "%,d keys in a table",
                        context.messages / 10,
                        count -> context.workload(1).with(workload -> {
                            workload.keys = count;
                            workload.table = true;
                        })));
        cases.put(
                "backlog",
                () -> tenfold(
                        "Behind %,d messages",
                        context.scaledMessages(2),
                        count -> context.workload(4).with(workload -> workload.backlog = count)));
        return cases;
    }

    private Variant variant(String title, Consumer<Workload> change) {
        return new Variant(title, context.workload(4).with(change));
    }

    private List<List<String>> tenfold(String title, int tenth, IntFunction<Workload> workload) throws Exception {
        return measure(IntStream.of(tenth, 10 * tenth)
                .mapToObj(count -> new Variant(String.format(Locale.ROOT, title, count), workload.apply(count)))
                .toArray(Variant[]::new));
    }

    /** Takes one variant, or two of which the second is ten times the size of the first. */
    private List<List<String>> measure(Variant... variants) throws Exception {
        AgentTrials agent = new AgentTrials(context);
        List<Trial> trials = new ArrayList<>();
        for (Variant variant : variants) {
            Stream.of(IntakeMethod.values())
                    .filter(method -> method.supports(variant.workload))
                    .forEach(method ->
                            trials.add(new Trial(method.rowName(), () -> agent.intake(method, variant.workload))));
            trials.add(new Trial("drain", () -> agent.drain(variant.workload)));
        }
        List<Measurements> all = context.alternate(trials);
        int ways = trials.size() / variants.length;
        List<List<String>> lines = new ArrayList<>();
        for (int i = 0; i < all.size(); i++) {
            Variant variant = variants[i / ways];
            Measurements measurements = all.get(i);
            double megabytes = measurements.get(RATE) * variant.workload.value(0).length / 1e6;
            lines.add(List.of(
                    variant.title,
                    trials.get(i).name(),
                    measurements.format(RATE),
                    String.format(Locale.ROOT, "%.1f", megabytes),
                    measurements.format(CPU),
                    measurements.format(PEAK_MEMORY),
                    i < ways ? "" : growth(all.get(i - ways), measurements)));
        }
        return lines;
    }

    private static String growth(Measurements tenth, Measurements whole) {
        return DoubleStream.of(tenth.ratioTo(whole, RATE), whole.ratioTo(tenth, CPU), whole.ratioTo(tenth, PEAK_MEMORY))
                .mapToObj(ResultLine::times)
                .collect(Collectors.joining(", "));
    }
}
