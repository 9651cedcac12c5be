package dev.sluice.compare;

import static dev.sluice.compare.Figure.CPU;
import static dev.sluice.compare.Figure.PEAK_MEMORY;
import static dev.sluice.compare.Figure.RATE;

import dev.sluice.bench.Samples;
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

/** Inputs that nothing was tuned to, each through every door that can carry it and then through the drain. */
final class WideCases {
    static final List<String> COLUMNS =
            List.of("Case", "Way", "Messages", "MB/s", "CPU", "Peak memory", "Time, CPU and memory against a tenth");

    private record Variant(String title, Workload workload) {}

    private final Rig rig;

    WideCases(Rig rig) {
        this.rig = rig;
    }

    Map<String, Callable<List<List<String>>>> all() {
        Map<String, Callable<List<List<String>>>> cases = new LinkedHashMap<>();
        cases.put("plain", () -> measure(variant("200-byte JSON", workload -> {})));
        cases.put(
                "tiny",
                () -> measure(new Variant("20-byte messages", new Workload(Samples.readings(20), rig.share(2)))));
        cases.put("huge", () -> measure(new Variant("1 MB messages", new Workload(Values.series(), rig.share(5_000)))));
        cases.put(
                "names",
                () -> measure(new Variant(
                        "1 MB messages of 55,000 distinct field names",
                        new Workload(Samples.readings(1_000_000), rig.share(10_000)))));
        cases.put(
                "incompressible",
                () -> measure(new Variant(
                        "Incompressible",
                        new Workload(Values.noise(), rig.share(4)).with(workload -> workload.json = false))));
        cases.put(
                "properties",
                () -> measure(
                        new Variant("20 properties", rig.workload(10).with(workload -> workload.properties = 20))));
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
                    workload.backlog = rig.share(2);
                    workload.draining = true;
                })));
        cases.put("topics", () -> tenfold("%,d topics", 100, this::spreadOver));
        cases.put(
                "keys",
                () -> tenfold(
                        "%,d keys in a table",
                        rig.messages / 10, count -> rig.workload(1).with(workload -> workload.keys = count)));
        cases.put(
                "backlog",
                () -> tenfold(
                        "Behind %,d messages",
                        rig.share(2), count -> rig.workload(4).with(workload -> workload.backlog = count)));
        return cases;
    }

    /** However small the run, each of 1,000 topics gets its turn. */
    private Workload spreadOver(int topics) {
        int messages = Math.max(rig.share(4), 1_000 * Workload.MESSAGES_A_TURN);
        return new Workload(rig.readings, messages).with(workload -> workload.topics = topics);
    }

    private Variant variant(String title, Consumer<Workload> change) {
        return new Variant(title, rig.workload(4).with(change));
    }

    private List<List<String>> tenfold(String title, int tenth, IntFunction<Workload> workload) throws Exception {
        return measure(IntStream.of(tenth, 10 * tenth)
                .mapToObj(count -> new Variant(String.format(Locale.ROOT, title, count), workload.apply(count)))
                .toArray(Variant[]::new));
    }

    /** Takes one variant, or a tenth and the whole. */
    private List<List<String>> measure(Variant... variants) throws Exception {
        AgentTrials agent = new AgentTrials(rig);
        List<Trial> trials = new ArrayList<>();
        for (Variant variant : variants) {
            Stream.of(Door.values())
                    .filter(door -> door.carries(variant.workload))
                    .forEach(door -> trials.add(new Trial(door.word(), () -> agent.intake(door, variant.workload))));
            trials.add(new Trial("drain", () -> agent.drain(variant.workload)));
        }
        List<Figures> all = rig.alternate(trials);
        int ways = trials.size() / variants.length;
        List<List<String>> lines = new ArrayList<>();
        for (int i = 0; i < all.size(); i++) {
            Variant variant = variants[i / ways];
            Figures figures = all.get(i);
            double megabytes = figures.get(RATE) * variant.workload.value(0).length / 1e6;
            lines.add(List.of(
                    variant.title,
                    trials.get(i).name(),
                    figures.show(RATE),
                    String.format(Locale.ROOT, "%.1f", megabytes),
                    figures.show(CPU),
                    figures.show(PEAK_MEMORY),
                    i < ways ? "" : growth(all.get(i - ways), figures)));
        }
        return lines;
    }

    private static String growth(Figures tenth, Figures whole) {
        return DoubleStream.of(tenth.over(whole, RATE), whole.over(tenth, CPU), whole.over(tenth, PEAK_MEMORY))
                .mapToObj(Line::times)
                .collect(Collectors.joining(", "));
    }
}
