package dev.sluice.compare;

import static dev.sluice.compare.Figure.RATE;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;

/** How fast a backlog reaches a broker on the same cores. */
final class DrainRows {
    /** The topics of {@code sluice bench}, in its order, after that of its warm-up. */
    private static final List<String> BENCH_SCENARIOS = List.of("pulsar-bare", "pulsar-bare-stamped", "pulsar");

    private final Rig rig;

    DrainRows(Rig rig) {
        this.rig = rig;
    }

    List<Line> kafka() throws Exception {
        List<Figures> all = rig.alternate(List.of(
                new Trial("Sluice", () -> new AgentTrials(rig).drain(rig.workload(1))),
                new Trial("syslog-ng", () -> syslogNg(rig.workload(1), false)),
                new Trial("syslog-ng awaiting acks", () -> syslogNg(rig.workload(4), true)),
                new Trial("the bare producer", () -> bareKafka(rig.workload(1)))));
        return List.of(Line.faster("Drain to Kafka", all.get(0), "syslog-ng, not awaiting acks", all.get(1), 1.5)
                .alsoBeside("awaiting them", all.get(2))
                .alsoBeside("the bare stock producer with Sluice's two headers", all.get(3)));
    }

    List<Line> pulsar() throws Exception {
        try (Pulsar pulsar = new Pulsar()) {
            // One run of the command has all three in turn, so the first trial of a round measures for the others.
            Queue<Figures> measured = new ArrayDeque<>();
            List<Figures> all = rig.alternate(BENCH_SCENARIOS.stream()
                    .map(scenario -> new Trial(scenario, () -> {
                        if (measured.isEmpty()) {
                            measured.addAll(bench(pulsar, rig.workload(2)));
                        }
                        return measured.remove();
                    }))
                    .toList());
            return List.of(
                    Line.faster("Drain to Pulsar", all.get(2), "the bare stock producer", all.get(0), 0.9),
                    Line.faster("Drain to Pulsar", all.get(2), "the same with Sluice's two headers", all.get(1), 0.9));
        }
    }

    private Figures syslogNg(Workload workload, boolean awaitingAcks) throws Exception {
        rig.upstream().create(workload.upstreamTopics());
        try (Gate gate = new Gate();
                SyslogNg peer =
                        new SyslogNg(gate.servers(), workload.upstreamTopics().get(0), awaitingAcks)) {
            peer.send(workload).run();
            return new AgentTrials(rig).drain(peer, gate, workload);
        }
    }

    private Figures bareKafka(Workload workload) throws Exception {
        try (BenchRun run = new BenchRun("--kafka=" + rig.upstream().servers(), workload)) {
            run.next("kafka-bare");
            return run.next("kafka-bare-stamped");
        }
    }

    /** The rates are taken at the broker, since the command's own for the connector includes connecting. */
    private static List<Figures> bench(Pulsar pulsar, Workload workload) throws Exception {
        pulsar.forgetTopics();
        try (BenchRun run = new BenchRun("--pulsar=" + pulsar.url(), workload)) {
            pulsar.nextBenchTopic().awaitExactly(workload.messages);
            List<Figures> all = new ArrayList<>();
            for (String scenario : BENCH_SCENARIOS) {
                double rate = pulsar.nextBenchTopic().rate(workload.messages);
                all.add(run.next(scenario).with(RATE, rate));
            }
            return all;
        }
    }
}
