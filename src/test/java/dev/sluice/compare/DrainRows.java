package dev.sluice.compare;

import static dev.sluice.compare.measure.Metric.RATE;

import dev.sluice.compare.load.Workload;
import dev.sluice.compare.measure.Measurements;
import dev.sluice.compare.measure.Trial;
import dev.sluice.compare.servers.BenchRun;
import dev.sluice.compare.servers.Pulsar;
import dev.sluice.compare.servers.SwitchableEndpoint;
import dev.sluice.compare.servers.SyslogNg;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;

/** How fast a backlog reaches a broker on the same cores. */
final class DrainRows {
    /**
     * The scenarios of {@code sluice bench} after its warm-up, in the order in which it runs them. Each has its own
     * topic.
     */
    private static final List<String> BENCH_SCENARIOS = List.of("pulsar-bare", "pulsar-bare-stamped", "pulsar");

    private final RunContext context;

    DrainRows(RunContext context) {
        this.context = context;
    }

    List<ResultLine> kafka() throws Exception {
        List<Measurements> all = context.alternate(List.of(
                new Trial("Sluice", () -> new AgentTrials(context).drain(context.workload(1))),
                new Trial("syslog-ng", () -> syslogNg(context.workload(1), false)),
                new Trial("syslog-ng awaiting acks", () -> syslogNg(context.workload(4), true)),
                new Trial("the bare producer", () -> bareKafka(context.workload(1)))));
        return List.of(ResultLine.faster("Drain to Kafka", all.get(0), "syslog-ng, not awaiting acks", all.get(1), 1.5)
                .withPeer("awaiting them", all.get(2))
                .withPeer("the bare stock producer with Sluice's two headers", all.get(3)));
    }

    List<ResultLine> pulsar() throws Exception {
        try (Pulsar pulsar = new Pulsar()) {
            // One run of the command covers all three scenarios, so the first trial of a round also measures for the
            // other two.
            Queue<Measurements> measured = new ArrayDeque<>();
            List<Measurements> all = context.alternate(BENCH_SCENARIOS.stream()
                    .map(scenario -> new Trial(scenario, () -> {
                        if (measured.isEmpty()) {
                            measured.addAll(bench(pulsar, context.workload(2)));
                        }
                        return measured.remove();
                    }))
                    .toList());
            return List.of(
                    ResultLine.faster("Drain to Pulsar", all.get(2), "the bare stock producer", all.get(0), 0.9),
                    ResultLine.faster(
                            "Drain to Pulsar", all.get(2), "the same with Sluice's two headers", all.get(1), 0.9));
        }
    }

    private Measurements syslogNg(Workload workload, boolean awaitingAcks) throws Exception {
        context.upstream().create(workload.upstreamTopics());
        try (SwitchableEndpoint endpoint = new SwitchableEndpoint();
                SyslogNg peer = new SyslogNg(
                        endpoint.servers(), workload.upstreamTopics().get(0), awaitingAcks)) {
            peer.send(workload).run();
            return new AgentTrials(context).drain(peer, endpoint, workload);
        }
    }

    private Measurements bareKafka(Workload workload) throws Exception {
        try (BenchRun run = new BenchRun("--kafka=" + context.upstream().servers(), workload)) {
            run.next("kafka-bare");
            return run.next("kafka-bare-stamped");
        }
    }

    /**
     * The rates are measured at the broker, since the rate that the command reports for the connector includes the time
     * to connect.
     */
    private static List<Measurements> bench(Pulsar pulsar, Workload workload) throws Exception {
        pulsar.ignoreExistingTopics();
        try (BenchRun run = new BenchRun("--pulsar=" + pulsar.url(), workload)) {
            pulsar.nextBenchTopic().awaitExactly(workload.messages);
            List<Measurements> all = new ArrayList<>();
            for (String scenario : BENCH_SCENARIOS) {
                double rate = pulsar.nextBenchTopic().rate(workload.messages);
                all.add(run.next(scenario).with(RATE, rate));
            }
            return all;
        }
    }
}
