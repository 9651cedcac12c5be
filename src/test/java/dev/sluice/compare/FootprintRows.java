package dev.sluice.compare;

import static dev.sluice.compare.Figure.CORE_PERCENT;
import static dev.sluice.compare.Figure.DAILY_MEGABYTES;
import static dev.sluice.compare.Figure.IDLE_MEMORY;
import static dev.sluice.compare.Figure.PEAK_MEMORY;

import dev.sluice.bench.Link;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/** What the agent takes of a device: memory, and CPU and uplink while it has nothing to do. */
final class FootprintRows {
    private static final double SECONDS_A_DAY = 86_400;

    private final Rig rig;

    FootprintRows(Rig rig) {
        this.rig = rig;
    }

    List<Line> memory() throws Exception {
        List<Figures> all = rig.alternate(List.of(
                new Trial("Sluice", this::agentMemory),
                new Trial("NATS", () -> peerMemory(new Nats(), rig.workload(2))),
                new Trial(
                        "rsyslog",
                        () -> peerMemory(new Rsyslog(false, rig.workload(10).inFlight()), rig.workload(10)))));
        Function<Figure, String> peers = figure ->
                "NATS: " + all.get(1).show(figure) + "; rsyslog: " + all.get(2).show(figure);
        return List.of(
                Line.within("Private memory, idle", all.get(0), IDLE_MEMORY, peers.apply(IDLE_MEMORY), 16),
                Line.within(
                        "Private memory, peak of intake while draining",
                        all.get(0),
                        PEAK_MEMORY,
                        "intake alone, " + peers.apply(PEAK_MEMORY),
                        64));
    }

    List<Line> idle(int seconds) throws Exception {
        Figures ours = rig.repeat(new Trial("Sluice", () -> afterADelivery(seconds)));
        String work = "Idle for " + seconds + " s after a delivery: ";
        return List.of(
                Line.within(work + "CPU", ours, CORE_PERCENT, "", 0.1),
                Line.within(work + "uplink, both ways", ours, DAILY_MEGABYTES, "", 1));
    }

    private Figures agentMemory() throws Exception {
        Workload workload = rig.workload(1).with(full -> full.backlog = rig.share(2));
        Figures loaded =
                new AgentTrials(rig).whileDraining(Door.LINES, workload).drain();
        try (Sluice sluice = new Sluice(workload, rig.upstream().servers())) {
            return loaded.with(IDLE_MEMORY, sluice.idleMemory(rig.seconds(10)));
        }
    }

    private static Figures peerMemory(Peer peer, Workload workload) throws Exception {
        try (peer) {
            double idle = peer.idleMemory(1);
            return peer.intake(workload).with(IDLE_MEMORY, idle);
        }
    }

    private Figures afterADelivery(int seconds) throws Exception {
        Workload workload = rig.workload(1);
        Kafka kafka = rig.upstream();
        kafka.create(workload.upstreamTopics());
        try (Link link = kafka.countingLink();
                Sluice sluice = new Sluice(workload, kafka.countedServers())) {
            sluice.deliverOne(workload);
            // The delivered message is trimmed within a second, which is still part of its delivery.
            TimeUnit.SECONDS.sleep(rig.seconds(2));
            long before = link.uplinkBytes() + link.downlinkBytes();
            try (Meter meter = new Meter(sluice)) {
                TimeUnit.SECONDS.sleep(seconds);
                long bytes = link.uplinkBytes() + link.downlinkBytes() - before;
                return new Figures()
                        .with(CORE_PERCENT, meter.cpuNanos() / 1e7 / seconds)
                        .with(DAILY_MEGABYTES, bytes / 1e6 * SECONDS_A_DAY / seconds);
            }
        }
    }
}
