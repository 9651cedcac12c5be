package dev.sluice.compare;

import static dev.sluice.compare.Figure.CPU;
import static dev.sluice.compare.Figure.LOAD_CPU;
import static dev.sluice.compare.Figure.RATE;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/** How fast messages are taken in while the upstream is away. */
final class IntakeRows {
    private static final int SENDERS = 64;
    private static final int SLOW_SYNC_MILLIS = 5;

    private final Rig rig;

    IntakeRows(Rig rig) {
        this.rig = rig;
    }

    List<Line> batches(List<Door> doors) throws Exception {
        Workload workload = rig.workload(1);
        List<Trial> trials = trials(doors, workload);
        trials.add(Peer.trial("syslog-ng", () -> new SyslogNg(Gate.shut(), "load", false), workload));
        List<Figures> all = rig.alternateWhenWarm(trials);
        Figures nats = all.get(doors.size());
        Figures syslogNg = all.get(doors.size() + 1);
        Figures best =
                Collections.max(all.subList(0, doors.size()), Comparator.comparingDouble(door -> door.get(RATE)));
        List<Line> lines = new ArrayList<>();
        lines.add(Line.faster(
                        "Intake in batches by the best door, " + doors.get(all.indexOf(best)).title,
                        best,
                        "syslog-ng, unsynced and unacknowledged",
                        syslogNg,
                        2)
                .atHalfTheCpu(best, syslogNg));
        for (int i = 0; i < doors.size(); i++) {
            lines.add(besideNats("Intake in batches by ", doors.get(i), all.get(i), nats));
        }
        return lines;
    }

    /** The clients that batch by themselves, with so much outstanding that they need not wait for each sync. */
    List<Line> deepBatches() throws Exception {
        Workload workload = rig.workload(1).with(deep -> deep.maxInFlight = 10_000);
        List<Door> doors = List.of(Door.LIBRARY, Door.LISTENER);
        List<Trial> trials = trials(doors, workload);
        List<Figures> all = rig.alternateWhenWarm(trials);
        return IntStream.range(0, doors.size())
                .mapToObj(i ->
                        besideNats("Intake with 10,000 in flight by ", doors.get(i), all.get(i), all.get(doors.size())))
                .toList();
    }

    /** Those of the doors, and then that of NATS. */
    private List<Trial> trials(List<Door> doors, Workload workload) {
        List<Trial> trials = new ArrayList<>();
        doors.forEach(door -> trials.add(new Trial(door.word(), () -> new AgentTrials(rig).intake(door, workload))));
        trials.add(Peer.trial("NATS", Nats::new, workload));
        return trials;
    }

    private static Line besideNats(String work, Door door, Figures ours, Figures nats) {
        Line line =
                Line.faster(work + door.title, ours, "NATS, unsynced", nats, 2).atHalfTheCpu(ours, nats);
        return door == Door.LISTENER ? line.noting("the stock producer, on the same cores", ours.show(LOAD_CPU)) : line;
    }

    List<Line> single() throws Exception {
        Workload workload = rig.workload(200);
        try (Kafka kafka = new Kafka("log.flush.interval.messages=1")) {
            // A broker needs more requests than a round has before its compiler is done.
            kafka.create(List.of(workload.topic(0)));
            StockProducer.load(kafka.servers(), rig.workload(100), 1).runAndClose();
            List<Figures> all = rig.alternate(List.of(
                    new Trial("HTTP", () -> singles(workload, 0, (sluice, part) -> sluice.singles(part, 1))),
                    new Trial(
                            "listener",
                            () -> singles(
                                    workload, 0, (sluice, part) -> StockProducer.load(sluice.listener(), part, 1))),
                    Peer.trial("rsyslog", () -> new Rsyslog(true, 1), workload),
                    new Trial("Kafka", () -> singles(kafka, workload)),
                    new Trial("a bare server", () -> BareServer.singles(workload))));
            List<String> peers = List.of("rsyslog, syncing", "Kafka, syncing");
            int better = all.get(2).over(all.get(3), RATE) > 1 ? 0 : 1;
            List<String> doors = List.of("HTTP", Door.LISTENER.title);
            return IntStream.range(0, doors.size())
                    .mapToObj(i -> Line.faster(
                                    "One message a request, one in flight, by " + doors.get(i),
                                    all.get(i),
                                    peers.get(better),
                                    all.get(2 + better),
                                    4)
                            .alsoBeside(peers.get(1 - better), all.get(3 - better))
                            .noting(
                                    "a server that only appends and syncs",
                                    all.get(4).show(RATE)))
                    .toList();
        }
    }

    List<Line> slowSyncs() throws Exception {
        Figures ours = rig.repeat(new Trial(
                "Sluice",
                () -> singles(rig.workload(25), SLOW_SYNC_MILLIS, (sluice, part) -> sluice.singles(part, SENDERS))));
        double limit = SENDERS * 1000.0 / SLOW_SYNC_MILLIS;
        double share = ours.get(RATE) / limit;
        assertThat(share)
                .as("the share of the limit, which only unslowed syncs can pass")
                .isLessThanOrEqualTo(1);
        return List.of(new Line(
                "One message a request from " + SENDERS + " senders, syncs of " + SLOW_SYNC_MILLIS + " ms",
                ours.show(RATE, CPU),
                "the limit: " + RATE.format(limit),
                "0.7x",
                Line.times(share),
                share >= 0.7));
    }

    private interface Sender {
        Load prepare(Sluice sluice, Workload workload) throws IOException;
    }

    private static Figures singles(Workload workload, int syncMillis, Sender sender) throws Exception {
        try (Sluice sluice = new Sluice(workload, Gate.shut(), syncMillis)) {
            sender.prepare(sluice, workload.warmUp()).runAndClose();
            Figures figures = Meter.time(sluice, workload.messages, sender.prepare(sluice, workload));
            sluice.expectWaiting(workload.warmUp().messages + workload.messages);
            return figures;
        }
    }

    private static Figures singles(Kafka kafka, Workload workload) throws Exception {
        try (Arrivals arrivals = kafka.arrivals(List.of(workload.topic(0)))) {
            Figures figures = Meter.time(kafka, workload.messages, StockProducer.load(kafka.servers(), workload, 1));
            arrivals.awaitExactly(workload.messages);
            return figures;
        }
    }
}
