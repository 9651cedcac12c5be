package dev.sluice.compare;

import static dev.sluice.compare.measure.Metric.BYTES;
import static dev.sluice.compare.measure.Metric.CPU;
import static dev.sluice.compare.measure.Metric.LINK_PERCENT;
import static dev.sluice.compare.measure.Metric.PEAK_MEMORY;
import static dev.sluice.compare.measure.Metric.RATE;

import dev.sluice.bench.SimulatedLink;
import dev.sluice.compare.load.BareProducers;
import dev.sluice.compare.load.Load;
import dev.sluice.compare.load.Workload;
import dev.sluice.compare.measure.ArrivalCounter;
import dev.sluice.compare.measure.Measurements;
import dev.sluice.compare.measure.ResourceMeter;
import dev.sluice.compare.measure.Trial;
import dev.sluice.compare.servers.Broker;
import dev.sluice.compare.servers.Kafka;
import dev.sluice.compare.servers.Pulsar;
import dev.sluice.compare.servers.SwitchableEndpoint;
import dev.sluice.compare.servers.SyslogNg;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Stream;

/** How fast a backlog reaches a broker on the same cores, and what that costs. */
final class DrainRows {
    private static final long LINK_BYTES_PER_SECOND = 20_000_000 / 8;
    private static final long LINK_ROUND_TRIP_MILLIS = 300;

    private final RunContext context;
    private final AgentTrials agent;

    DrainRows(RunContext context) {
        this.context = context;
        this.agent = new AgentTrials(context);
    }

    List<ResultLine> kafka() throws Exception {
        Trial bare = new Trial("the bare producer", () -> bareKafka(context.workload(1)));
        bare.run().call(); // Untimed, so that the JIT has compiled the producer.
        List<Measurements> all = context.alternate(List.of(
                new Trial("Sluice", () -> agent.drain(context.longBacklog())),
                new Trial("syslog-ng", () -> syslogNg(context.workload(1), false)),
                new Trial("syslog-ng awaiting acks", () -> syslogNg(context.workload(8), true)),
                bare));
        return List.of(
                ResultLine.faster("Drain to Kafka", all.get(0), "syslog-ng, not awaiting acks", all.get(1), 2.5)
                        .withPeer("awaiting them", all.get(2))
                        .withPeer("the bare stock producer with Sluice's two headers", all.get(3)),
                ResultLine.within("Drain to Kafka, CPU", all.get(0), CPU, "", 1.1));
    }

    List<ResultLine> keyed() throws Exception {
        Measurements ours = drain(context.workload(1).with(workload -> {
            workload.keys = 10_000;
            workload.properties = 1;
            workload.partitions = 12;
        }));
        return List.of(ResultLine.within("Drain with keys and a property to 12 partitions, CPU", ours, CPU, "", 1.8)
                .withNote("its rate", ours.format(RATE)));
    }

    List<ResultLine> exactlyOnce() throws Exception {
        Kafka kafka = context.upstream();
        List<String> cluster = List.of("servers=" + kafka.servers(), "delivery=exactly-once");
        // Many small transactions, untimed, so that the broker has compiled its coordinators as it has all else.
        agent.drain(
                context.workload(2),
                kafka,
                Stream.concat(cluster.stream(), Stream.of("window=128K")).toList());
        List<Measurements> all = context.alternateAfterWarmUp(List.of(
                new Trial("exactly once", () -> agent.drain(context.longBacklog(), kafka, cluster)),
                new Trial("at least once", () -> agent.drain(context.longBacklog()))));
        return List.of(
                ResultLine.faster("Drain to Kafka, exactly once", all.get(0), "at least once", all.get(1), 0.85));
    }

    List<ResultLine> properties() throws Exception {
        Measurements ours = drain(context.workload(2).with(workload -> workload.properties = 20));
        return List.of(ResultLine.atLeast("Drain with 20 properties", ours, RATE, 240_000)
                .withNote("its CPU", ours.format(CPU)));
    }

    List<ResultLine> topics() throws Exception {
        List<Measurements> all = context.alternate(List.of(
                new Trial("1,000 topics", () -> agent.drain(context.spreadOver(1_000))),
                new Trial("100 topics", () -> agent.drain(context.spreadOver(100)))));
        return List.of(
                ResultLine.smaller("Drain of 1,000 topics, CPU", CPU, all.get(0), "100 topics", all.get(1), 1.2));
    }

    List<ResultLine> clusters() throws Exception {
        Measurements ours = drain(context.workload(4).with(workload -> workload.clusters = 8));
        return List.of(
                ResultLine.within("Drain to 8 clusters at once, peak private memory", ours, PEAK_MEMORY, "", 96));
    }

    List<ResultLine> pulsar() throws Exception {
        try (Pulsar pulsar = new Pulsar()) {
            List<Measurements> all = context.alternateAfterWarmUp(List.of(
                    new Trial("Sluice", () -> agent.drain(context.longBacklog(), pulsar, pulsar.cluster())),
                    new Trial("the bare producer", () -> barePulsar(pulsar, context.workload(1), false)),
                    new Trial("the same with headers", () -> barePulsar(pulsar, context.workload(2), true))));
            return List.of(ResultLine.faster("Drain to Pulsar", all.get(0), "the bare stock producer", all.get(1), 1.3)
                    .withPeer("the same with Sluice's two headers", all.get(2)));
        }
    }

    List<ResultLine> kafkaOverSlowLink() throws Exception {
        return overSlowLink("Kafka", context.upstream());
    }

    List<ResultLine> pulsarOverSlowLink() throws Exception {
        try (Pulsar pulsar = new Pulsar()) {
            return overSlowLink("Pulsar", pulsar);
        }
    }

    /** The use of the link is measured from the first arrival to the last, so it leaves out the time to connect. */
    private List<ResultLine> overSlowLink(String name, Broker broker) throws Exception {
        Workload workload = context.longBacklog();
        Measurements ours = context.repeat(new Trial("Sluice", () -> {
            try (SimulatedLink link = broker.link(LINK_BYTES_PER_SECOND, LINK_ROUND_TRIP_MILLIS)) {
                Measurements drain = agent.drain(workload, broker, broker.clusterBehindLink());
                double bytes = (double) link.uplinkBytes() / workload.messages;
                return drain.with(BYTES, bytes)
                        .with(LINK_PERCENT, 100 * drain.get(RATE) * bytes / LINK_BYTES_PER_SECOND);
            }
        }));
        String work = "Drain to " + name + " over 20 Mbit/s and 300 ms, ";
        return List.of(
                ResultLine.atLeast(work + "use of the link", ours, LINK_PERCENT, 90)
                        .withNote("its rate and a message's size", ours.format(RATE, BYTES)),
                ResultLine.within(work + "peak private memory", ours, PEAK_MEMORY, "", 64));
    }

    private Measurements drain(Workload workload) throws Exception {
        return context.repeat(new Trial("Sluice", () -> agent.drain(workload)));
    }

    private Measurements syslogNg(Workload workload, boolean awaitingAcks) throws Exception {
        try (ArrivalCounter arrivals = context.upstream().arrivals(workload);
                SwitchableEndpoint endpoint = new SwitchableEndpoint();
                SyslogNg peer = new SyslogNg(
                        endpoint.servers(), workload.upstreamTopics().get(0), awaitingAcks)) {
            peer.send(workload).run();
            try (ResourceMeter meter = new ResourceMeter(peer)) {
                endpoint.open(context.upstream());
                return meter.measurements(workload.messages, arrivals.rate(workload.messages));
            }
        }
    }

    private Measurements bareKafka(Workload workload) throws Exception {
        Kafka kafka = context.upstream();
        return bare(kafka, workload, () -> BareProducers.kafka(kafka.servers(), workload, true));
    }

    private static Measurements barePulsar(Pulsar pulsar, Workload workload, boolean stamped) throws Exception {
        return bare(pulsar, workload, () -> BareProducers.pulsar(pulsar.client, workload, stamped));
    }

    private static Measurements bare(Broker broker, Workload workload, Callable<Load> producer) throws Exception {
        try (ArrivalCounter arrivals = broker.arrivals(workload)) {
            Measurements measurements = ResourceMeter.timeInThisProcess(workload.messages, producer.call());
            arrivals.awaitExactly(workload.messages);
            return measurements;
        }
    }
}
