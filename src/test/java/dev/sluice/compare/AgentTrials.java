package dev.sluice.compare;

import static dev.sluice.testing.Harness.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.compare.load.Load;
import dev.sluice.compare.load.Workload;
import dev.sluice.compare.measure.ArrivalCounter;
import dev.sluice.compare.measure.Measurements;
import dev.sluice.compare.measure.ResourceMeter;
import dev.sluice.compare.servers.Broker;
import dev.sluice.compare.servers.IntakeMethod;
import dev.sluice.compare.servers.Sluice;
import dev.sluice.compare.servers.SwitchableEndpoint;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/** The agent's intake and drain of any workload, each on a new store. */
final class AgentTrials {
    /** The measurements of an intake, and of the drain that ran at the same time. */
    record IntakeAndDrain(Measurements intake, Measurements drain) {}

    private final RunContext context;

    AgentTrials(RunContext context) {
        this.context = context;
    }

    Measurements intake(IntakeMethod method, Workload workload) throws Exception {
        if (workload.draining) {
            return whileDraining(method, workload).intake();
        }
        try (Sluice sluice = new Sluice(workload, SwitchableEndpoint.unreachable())) {
            long waiting = prime(sluice, method, workload);
            Measurements measurements = ResourceMeter.time(sluice, workload.messages, method.prepare(sluice, workload));
            sluice.expectWaiting(waiting + workload.messages);
            if (workload.table) {
                assertThat(sluice.agent
                                .get("/v1/tables/" + Sluice.TABLE + "/count")
                                .json()
                                .number("count"))
                        .as("rows")
                        .isEqualTo(workload.keys);
            }
            return measurements;
        }
    }

    /** Measures a drain to Kafka with default settings. */
    Measurements drain(Workload workload) throws Exception {
        return workload.draining
                ? whileDraining(IntakeMethod.LINES, workload).drain()
                : drain(workload, context.upstream(), context.upstream().cluster());
    }

    /**
     * Stores the workload while the clusters are paused, and measures its drain. The rate and the CPU count a message
     * once for each cluster that gets it.
     */
    Measurements drain(Workload workload, Broker broker, List<String> clusterSettings) throws Exception {
        // Delayed messages fall due at once, so that the drain reads the log as the schedule has written it.
        Workload all = workload.resized(workload.backlog + workload.messages)
                .with(copy -> copy.delaySeconds = Math.min(1, copy.delaySeconds));
        List<String> clusters =
                IntStream.range(0, all.clusters).mapToObj(i -> "c" + i).toList();
        long deliveries = all.deliveries();
        try (Sluice sluice = new Sluice(all, clusterSettings)) {
            clusters.forEach(sluice.agent::pause);
            sluice.fill(all);
            eventually(() -> assertThat(sluice.agent.status().number("delayed")).isZero());
            Measurements measurements;
            try (ArrivalCounter arrivals = broker.arrivals(all);
                    ResourceMeter meter = new ResourceMeter(sluice)) {
                clusters.forEach(sluice.agent::resume);
                measurements = meter.measurements(deliveries, arrivals.rate(deliveries));
            }
            long delivered = clusters.stream()
                    .mapToLong(cluster -> sluice.agent.awaitDrained(cluster).number("delivered"))
                    .sum();
            assertThat(delivered).as("messages that the broker acknowledged").isEqualTo(deliveries);
            return measurements;
        }
    }

    IntakeAndDrain whileDraining(IntakeMethod method, Workload workload) throws Exception {
        try (ArrivalCounter arrivals = context.upstream().arrivals(workload.upstreamTopics());
                SwitchableEndpoint endpoint = new SwitchableEndpoint();
                Sluice sluice = new Sluice(workload, endpoint.servers())) {
            long all = prime(sluice, method, workload) + workload.messages;
            Load load = method.prepare(sluice, workload);
            try (ResourceMeter meter = new ResourceMeter(sluice)) {
                CompletableFuture<Double> rate = CompletableFuture.supplyAsync(() -> arrivals.rate(all));
                endpoint.open(context.upstream());
                arrivals.awaitFirst();
                Measurements intake = ResourceMeter.time(sluice, workload.messages, load);
                Measurements drain = meter.measurements(all, rate.get());
                arrivals.awaitExactly(all);
                return new IntakeAndDrain(intake, drain);
            }
        }
    }

    /** Sends the backlog and warms the sender up. Returns the number of messages sent. */
    private static long prime(Sluice sluice, IntakeMethod method, Workload workload) throws Exception {
        if (workload.backlog > 0) {
            sluice.fill(workload.resized(workload.backlog));
        }
        method.prepare(sluice, workload.warmUp()).runAndClose();
        return (long) workload.backlog + workload.warmUp().messages;
    }
}
