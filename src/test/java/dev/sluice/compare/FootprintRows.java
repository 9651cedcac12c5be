package dev.sluice.compare;

import static dev.sluice.compare.measure.Metric.CORE_PERCENT;
import static dev.sluice.compare.measure.Metric.DAILY_MEGABYTES;
import static dev.sluice.compare.measure.Metric.IDLE_MEMORY;
import static dev.sluice.compare.measure.Metric.PEAK_MEMORY;

import dev.sluice.bench.SimulatedLink;
import dev.sluice.compare.load.Workload;
import dev.sluice.compare.measure.Measurements;
import dev.sluice.compare.measure.Metric;
import dev.sluice.compare.measure.ResourceMeter;
import dev.sluice.compare.measure.Trial;
import dev.sluice.compare.servers.IntakeMethod;
import dev.sluice.compare.servers.Kafka;
import dev.sluice.compare.servers.Nats;
import dev.sluice.compare.servers.Peer;
import dev.sluice.compare.servers.Rsyslog;
import dev.sluice.compare.servers.Sluice;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/** Measures the agent's memory, and its use of CPU and uplink while idle. */
final class FootprintRows {
    private static final double SECONDS_PER_DAY = 86_400;

    private final RunContext context;

    FootprintRows(RunContext context) {
        this.context = context;
    }

    List<ResultLine> memory() throws Exception {
        List<Measurements> all = context.alternate(List.of(
                new Trial("Sluice", this::agentMemory),
                new Trial("NATS", () -> peerMemory(new Nats(), context.workload(2))),
                new Trial(
                        "rsyslog",
                        () -> peerMemory(new Rsyslog(false, context.workload(10).inFlight()), context.workload(10)))));
        Function<Metric, String> peers = metric -> "NATS: " + all.get(1).format(metric) + "; rsyslog: "
                + all.get(2).format(metric);
        return List.of(
                ResultLine.within("Private memory, idle", all.get(0), IDLE_MEMORY, peers.apply(IDLE_MEMORY), 16),
                ResultLine.within(
                        "Private memory, peak of intake while draining",
                        all.get(0),
                        PEAK_MEMORY,
                        "intake alone, " + peers.apply(PEAK_MEMORY),
                        64));
    }

    List<ResultLine> idle(int seconds) throws Exception {
        Measurements ours = context.repeat(new Trial("Sluice", () -> afterADelivery(seconds)));
        String work = "Idle for " + seconds + " s after a delivery: ";
        return List.of(
                ResultLine.within(work + "CPU", ours, CORE_PERCENT, "", 0.1),
                ResultLine.within(work + "uplink, both ways", ours, DAILY_MEGABYTES, "", 1));
    }

    private Measurements agentMemory() throws Exception {
        Workload workload = context.workload(1).with(full -> full.backlog = context.scaledMessages(2));
        Measurements loaded = new AgentTrials(context)
                .whileDraining(IntakeMethod.LINES, workload)
                .drain();
        try (Sluice sluice = new Sluice(workload, context.upstream().servers())) {
            return loaded.with(IDLE_MEMORY, sluice.idleMemory(context.scaledSeconds(10)));
        }
    }

    private static Measurements peerMemory(Peer peer, Workload workload) throws Exception {
        try (peer) {
            double idle = peer.idleMemory(1);
            return peer.intake(workload).with(IDLE_MEMORY, idle);
        }
    }

    private Measurements afterADelivery(int seconds) throws Exception {
        Workload workload = context.workload(1);
        Kafka kafka = context.upstream();
        kafka.create(workload.upstreamTopics());
        try (SimulatedLink link = kafka.countingLink();
                Sluice sluice = new Sluice(workload, kafka.countedServers())) {
            sluice.deliverOne(workload);
            // The delivered message is trimmed within a second, which is still part of its delivery.
            TimeUnit.SECONDS.sleep(context.scaledSeconds(2));
            long before = link.uplinkBytes() + link.downlinkBytes();
            try (ResourceMeter meter = new ResourceMeter(sluice)) {
                TimeUnit.SECONDS.sleep(seconds);
                long bytes = link.uplinkBytes() + link.downlinkBytes() - before;
                return new Measurements()
                        .with(CORE_PERCENT, meter.cpuNanos() / 1e7 / seconds)
                        .with(DAILY_MEGABYTES, bytes / 1e6 * SECONDS_PER_DAY / seconds);
            }
        }
    }
}
