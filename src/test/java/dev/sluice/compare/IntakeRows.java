package dev.sluice.compare;

import static dev.sluice.compare.measure.Metric.CPU;
import static dev.sluice.compare.measure.Metric.LOAD_CPU;
import static dev.sluice.compare.measure.Metric.RATE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.compare.load.Load;
import dev.sluice.compare.load.StockProducer;
import dev.sluice.compare.load.Workload;
import dev.sluice.compare.measure.ArrivalCounter;
import dev.sluice.compare.measure.Measurements;
import dev.sluice.compare.measure.ResourceMeter;
import dev.sluice.compare.measure.Trial;
import dev.sluice.compare.servers.BareServer;
import dev.sluice.compare.servers.IntakeMethod;
import dev.sluice.compare.servers.Kafka;
import dev.sluice.compare.servers.Nats;
import dev.sluice.compare.servers.Peer;
import dev.sluice.compare.servers.Rsyslog;
import dev.sluice.compare.servers.Sluice;
import dev.sluice.compare.servers.SwitchableEndpoint;
import dev.sluice.compare.servers.SyslogNg;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/** Measures how fast messages are accepted while the upstream is unreachable. */
final class IntakeRows {
    private static final int SENDERS = 64;
    private static final int SLOW_SYNC_MILLIS = 5;
    private static final double SLOW_SYNC_TARGET_SHARE = 0.75;

    private final RunContext context;

    IntakeRows(RunContext context) {
        this.context = context;
    }

    List<ResultLine> batches(List<IntakeMethod> methods) throws Exception {
        Workload workload = context.workload(1);
        List<Trial> trials = trials(methods, workload);
        trials.add(
                Peer.trial("syslog-ng", () -> new SyslogNg(SwitchableEndpoint.unreachable(), "load", false), workload));
        List<Measurements> all = context.alternateAfterWarmUp(trials);
        Measurements nats = all.get(methods.size());
        Measurements syslogNg = all.get(methods.size() + 1);
        Measurements best =
                Collections.max(all.subList(0, methods.size()), Comparator.comparingDouble(method -> method.get(RATE)));
        List<ResultLine> lines = new ArrayList<>();
        lines.add(ResultLine.faster(
                        "Intake in batches by the best interface, " + methods.get(all.indexOf(best)).title,
                        best,
                        "syslog-ng, unsynced and unacknowledged",
                        syslogNg,
                        2)
                .requiringHalfTheCpu(best, syslogNg));
        for (int i = 0; i < methods.size(); i++) {
            lines.add(besideNats("Intake in batches by ", methods.get(i), all.get(i), nats));
        }
        return lines;
    }

    /**
     * Measures the clients that do their own batching, with so many messages in flight that they need not wait for each
     * sync.
     */
    List<ResultLine> deepBatches() throws Exception {
        Workload workload = context.workload(1).with(deep -> deep.maxInFlight = 10_000);
        List<IntakeMethod> methods = List.of(IntakeMethod.LIBRARY, IntakeMethod.LISTENER);
        List<Trial> trials = trials(methods, workload);
        List<Measurements> all = context.alternateAfterWarmUp(trials);
        return IntStream.range(0, methods.size())
                .mapToObj(i -> besideNats(
                        "Intake with 10,000 in flight by ", methods.get(i), all.get(i), all.get(methods.size())))
                .toList();
    }

    /** Returns a trial for each intake method, followed by the trial of NATS. */
    private List<Trial> trials(List<IntakeMethod> methods, Workload workload) {
        List<Trial> trials = new ArrayList<>();
        methods.forEach(method ->
                trials.add(new Trial(method.rowName(), () -> new AgentTrials(context).intake(method, workload))));
        trials.add(Peer.trial("NATS", Nats::new, workload));
        return trials;
    }

    private static ResultLine besideNats(String work, IntakeMethod method, Measurements ours, Measurements nats) {
        ResultLine line = ResultLine.faster(work + method.title, ours, "NATS, unsynced", nats, 2)
                .requiringHalfTheCpu(ours, nats);
        return method == IntakeMethod.LISTENER
                ? line.withNote("the stock producer, on the same cores", ours.format(LOAD_CPU))
                : line;
    }

    List<ResultLine> single() throws Exception {
        Workload workload = context.workload(200);
        try (Kafka kafka = new Kafka("log.flush.interval.messages=1")) {
            // Warms the broker up: its JIT compiler needs more requests than one round sends.
            kafka.create(List.of(workload.topic(0)));
            StockProducer.load(kafka.servers(), context.workload(100), 1).runAndClose();
            List<Measurements> all = context.alternate(List.of(
                    new Trial("HTTP", () -> singles(workload, 0, (sluice, part) -> sluice.singles(part, 1))),
                    new Trial(
                            "listener",
                            () -> singles(
                                    workload, 0, (sluice, part) -> StockProducer.load(sluice.listener(), part, 1))),
                    Peer.trial("rsyslog", () -> new Rsyslog(true, 1), workload),
                    new Trial("Kafka", () -> singles(kafka, workload)),
                    new Trial("a bare server", () -> BareServer.singles(workload))));
            List<String> peers = List.of("rsyslog, syncing", "Kafka, syncing");
            int better = all.get(2).ratioTo(all.get(3), RATE) > 1 ? 0 : 1;
            List<String> methods = List.of("HTTP", IntakeMethod.LISTENER.title);
            List<Double> targets = List.of(2.5, 2.0);
            return IntStream.range(0, methods.size())
                    .mapToObj(i -> ResultLine.faster(
                                    "One message a request, one in flight, by " + methods.get(i),
                                    all.get(i),
                                    peers.get(better),
                                    all.get(2 + better),
                                    targets.get(i))
                            .withPeer(peers.get(1 - better), all.get(3 - better))
                            .withNote(
                                    "a server that only appends and syncs",
                                    all.get(4).format(RATE)))
                    .toList();
        }
    }

    List<ResultLine> slowSyncs() throws Exception {
        Measurements ours = context.repeat(new Trial(
                "Sluice",
                () -> singles(
                        context.workload(25), SLOW_SYNC_MILLIS, (sluice, part) -> sluice.singles(part, SENDERS))));
        double limit = SENDERS * 1000.0 / SLOW_SYNC_MILLIS;
        double share = ours.get(RATE) / limit;
        assertThat(share)
                .as("the share of the limit, which only unslowed syncs can pass")
                .isLessThanOrEqualTo(1);
        return List.of(new ResultLine(
                "One message a request from " + SENDERS + " senders, syncs of " + SLOW_SYNC_MILLIS + " ms",
                ours.format(RATE, CPU),
                "the limit: " + RATE.format(limit),
                ResultLine.times(SLOW_SYNC_TARGET_SHARE),
                ResultLine.times(share),
                share >= SLOW_SYNC_TARGET_SHARE));
    }

    private interface Sender {
        Load prepare(Sluice sluice, Workload workload) throws IOException;
    }

    private static Measurements singles(Workload workload, int syncMillis, Sender sender) throws Exception {
        try (Sluice sluice = new Sluice(workload, SwitchableEndpoint.unreachable(), syncMillis)) {
            sender.prepare(sluice, workload.warmUp()).runAndClose();
            Measurements measurements = ResourceMeter.time(sluice, workload.messages, sender.prepare(sluice, workload));
            sluice.expectWaiting(workload.warmUp().messages + workload.messages);
            return measurements;
        }
    }

    private static Measurements singles(Kafka kafka, Workload workload) throws Exception {
        try (ArrivalCounter arrivals = kafka.arrivals(List.of(workload.topic(0)))) {
            Measurements measurements =
                    ResourceMeter.time(kafka, workload.messages, StockProducer.load(kafka.servers(), workload, 1));
            arrivals.awaitExactly(workload.messages);
            return measurements;
        }
    }
}
