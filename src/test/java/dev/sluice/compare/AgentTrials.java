package dev.sluice.compare;

import static dev.sluice.testing.Harness.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/** The agent's intake and drain of any workload, each on a new store. */
final class AgentTrials {
    /** The intake's figures, and those of the drain that went on meanwhile. */
    record Both(Figures intake, Figures drain) {}

    private final Rig rig;

    AgentTrials(Rig rig) {
        this.rig = rig;
    }

    Figures intake(Door door, Workload workload) throws Exception {
        if (workload.draining) {
            return whileDraining(door, workload).intake();
        }
        try (Sluice sluice = new Sluice(workload, Gate.shut())) {
            long waiting = prime(sluice, door, workload);
            Figures figures = Meter.time(sluice, workload.messages, door.prepare(sluice, workload));
            sluice.expectWaiting(waiting + workload.messages);
            if (workload.keys > 0) {
                assertThat(sluice.agent
                                .get("/v1/tables/" + Sluice.TABLE + "/count")
                                .json()
                                .number("count"))
                        .as("rows")
                        .isEqualTo(workload.keys);
            }
            return figures;
        }
    }

    /** The rate and the CPU count a message once for each cluster that gets it. */
    Figures drain(Workload workload) throws Exception {
        if (workload.draining) {
            return whileDraining(Door.LINES, workload).drain();
        }
        // Delayed messages fall due at once, so that the drain reads the log as the schedule has written it.
        Workload all = workload.resized(workload.backlog + workload.messages)
                .with(copy -> copy.delaySeconds = Math.min(1, copy.delaySeconds));
        try (Gate gate = new Gate();
                Sluice sluice = new Sluice(all, gate.servers())) {
            sluice.fill(all);
            eventually(() -> assertThat(sluice.agent.status().number("delayed")).isZero());
            Figures figures = drain(sluice, gate, all);
            long delivered = IntStream.range(0, all.clusters)
                    .mapToLong(i -> sluice.agent.drained("c" + i).number("delivered"))
                    .sum();
            assertThat(delivered).as("messages that the broker acknowledged").isEqualTo(all.deliveries());
            return figures;
        }
    }

    /** Opens the gate for any server that holds the workload. */
    Figures drain(Daemon server, Gate gate, Workload workload) throws Exception {
        long deliveries = workload.deliveries();
        try (Arrivals arrivals = rig.upstream().arrivals(workload.upstreamTopics());
                Meter meter = new Meter(server)) {
            gate.open(rig.upstream());
            return meter.figures(deliveries, arrivals.rate(deliveries));
        }
    }

    Both whileDraining(Door door, Workload workload) throws Exception {
        try (Arrivals arrivals = rig.upstream().arrivals(workload.upstreamTopics());
                Gate gate = new Gate();
                Sluice sluice = new Sluice(workload, gate.servers())) {
            long all = prime(sluice, door, workload) + workload.messages;
            Load load = door.prepare(sluice, workload);
            try (Meter meter = new Meter(sluice)) {
                CompletableFuture<Double> rate = CompletableFuture.supplyAsync(() -> arrivals.rate(all));
                gate.open(rig.upstream());
                arrivals.awaitFirst();
                Figures intake = Meter.time(sluice, workload.messages, load);
                Figures drain = meter.figures(all, rate.get());
                arrivals.awaitExactly(all);
                return new Both(intake, drain);
            }
        }
    }

    /** Sends the backlog and warms the door's sender up. Gives the number of messages that this took. */
    private static long prime(Sluice sluice, Door door, Workload workload) throws Exception {
        if (workload.backlog > 0) {
            sluice.fill(workload.resized(workload.backlog));
        }
        door.prepare(sluice, workload.warmUp()).runAndClose();
        return (long) workload.backlog + workload.warmUp().messages;
    }
}
