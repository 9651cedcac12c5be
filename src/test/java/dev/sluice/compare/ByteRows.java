package dev.sluice.compare;

import static dev.sluice.compare.measure.Metric.BYTES;
import static dev.sluice.compare.measure.Metric.PAGES;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.bench.SimulatedLink;
import dev.sluice.compare.load.Load;
import dev.sluice.compare.load.StockProducer;
import dev.sluice.compare.load.Workload;
import dev.sluice.compare.measure.ArrivalCounter;
import dev.sluice.compare.measure.Measurements;
import dev.sluice.compare.measure.ResourceMeter;
import dev.sluice.compare.measure.Trial;
import dev.sluice.compare.servers.Kafka;
import dev.sluice.compare.servers.Sluice;
import dev.sluice.compare.servers.SwitchableEndpoint;
import java.time.Duration;
import java.util.List;
import java.util.Locale;

/** What a message costs on the disk and on the uplink, in bulk and in a trickle. */
final class ByteRows {
    private static final int TRICKLE_PER_SECOND = 10;
    private static final int TRICKLE_SYNC_MILLIS = 20;
    private static final double PAGE_BYTES = 4096;

    /** What version 0.1.0 needs for the same messages. */
    private static final double MAX_WIRE_BYTES = 33.6;

    private interface Filling {
        void fill(Sluice sluice) throws Exception;
    }

    private final RunContext context;

    ByteRows(RunContext context) {
        this.context = context;
    }

    List<ResultLine> disk() throws Exception {
        Workload workload = context.workload(1);
        List<Measurements> all = context.alternate(List.of(
                new Trial("Sluice", () -> stored(workload, sluice -> sluice.fill(workload))),
                new Trial("Kafka", () -> storedByKafka(workload))));
        return List.of(
                ResultLine.smaller("Disk for a waiting message", BYTES, all.get(0), "Kafka", all.get(1), 1 / 3.0));
    }

    List<ResultLine> wire() throws Exception {
        Workload workload = context.workload(2);
        List<Measurements> all = context.alternate(List.of(
                new Trial("Sluice", () -> forwarded(workload)),
                new Trial("stock producer", () -> produced(workload, false)),
                new Trial("stock producer with headers", () -> produced(workload, true))));
        return List.of(ResultLine.within("Uplink for a message to Kafka", all.get(0), BYTES, "", MAX_WIRE_BYTES)
                .withNote("the stock producer, zstd, 256 KB batches", all.get(1).format(BYTES))
                .withNote("the same with Sluice's two headers", all.get(2).format(BYTES)));
    }

    List<ResultLine> trickle() throws Exception {
        int linger = context.scaledSeconds(30);
        List<Measurements> all = context.alternate(List.of(
                new Trial("trickle", () -> trickled(linger)), new Trial("bulk", () -> forwarded(context.workload(5)))));
        String work = "A trickle of " + TRICKLE_PER_SECOND + "/s, syncs of " + TRICKLE_SYNC_MILLIS + " ms, `linger="
                + linger + "s`: ";
        return List.of(
                ResultLine.within(work + "written for a message", all.get(0), PAGES, "a page for each sync", 1.5),
                ResultLine.smaller(
                        work + "uplink for a message", BYTES, all.get(0), "Sluice in bulk", all.get(1), 1.5));
    }

    /** One sender, so that no two messages share a sync, as in a trickle. */
    List<ResultLine> trickleBacklog() throws Exception {
        Workload workload = context.workload(20);
        Measurements ours = context.repeat(new Trial(
                "Sluice",
                () -> stored(workload, sluice -> sluice.singles(workload, 1).runAndClose())));
        return List.of(ResultLine.within(
                String.format(Locale.ROOT, "Disk for each of %,d single messages", workload.messages),
                ours,
                BYTES,
                "",
                100));
    }

    private Measurements stored(Workload workload, Filling filling) throws Exception {
        try (Sluice sluice = new Sluice(workload, SwitchableEndpoint.unreachable())) {
            long empty = sluice.diskBytes("data");
            filling.fill(sluice);
            sluice.expectWaiting(workload.messages);
            return bytes(sluice.stableDiskBytes("data", context.scaledSeconds(5)) - empty, workload);
        }
    }

    private Measurements storedByKafka(Workload workload) throws Exception {
        Kafka kafka = context.upstream();
        try (ArrivalCounter arrivals = kafka.arrivals(List.of(workload.topic(0)))) {
            String partition = "data/" + workload.topic(0) + "-0";
            long before = kafka.diskBytes(partition);
            StockProducer.load(kafka.servers(), workload, workload.inFlight()).runAndClose();
            arrivals.awaitExactly(workload.messages);
            return bytes(kafka.stableDiskBytes(partition, 1) - before, workload);
        }
    }

    private Measurements forwarded(Workload workload) throws Exception {
        Kafka kafka = context.upstream();
        try (ArrivalCounter arrivals = kafka.arrivals(workload.upstreamTopics());
                Sluice sluice = new Sluice(workload, kafka.countedServers())) {
            sluice.fill(workload);
            try (SimulatedLink link = kafka.countingLink()) {
                arrivals.awaitExactly(workload.messages);
                return bytes(link.uplinkBytes(), workload);
            }
        }
    }

    private Measurements produced(Workload workload, boolean stamped) throws Exception {
        Kafka kafka = context.upstream();
        try (ArrivalCounter arrivals = kafka.arrivals(workload.upstreamTopics());
                SimulatedLink link = kafka.countingLink()) {
            StockProducer.compressed(
                    kafka.countedServers(), workload.upstreamTopics().get(0), workload, stamped);
            arrivals.awaitExactly(workload.messages);
            return bytes(link.uplinkBytes(), workload);
        }
    }

    /** Measures one whole linger period on an established connection, until the lane's cursor is synced. */
    private Measurements trickled(int lingerSeconds) throws Exception {
        Workload workload = new Workload(context.readings, lingerSeconds * TRICKLE_PER_SECOND);
        Kafka kafka = context.upstream();
        try (ArrivalCounter arrivals = kafka.arrivals(workload.upstreamTopics());
                SimulatedLink link = kafka.countingLink();
                Sluice sluice = new Sluice(
                        workload,
                        kafka.countedServers(),
                        TRICKLE_SYNC_MILLIS,
                        "sluice.cluster.c0.linger=" + lingerSeconds + "s")) {
            sluice.deliverOne(workload);
            long before = link.uplinkBytes();
            try (ResourceMeter meter = new ResourceMeter(sluice)) {
                Load.paced(workload.messages, TRICKLE_PER_SECOND, index -> {
                    long start = System.nanoTime();
                    sluice.agent.send(workload.topic(0), new String(workload.value(index), UTF_8));
                    assertThat(Duration.ofNanos(System.nanoTime() - start))
                            .as("a request with a slowed sync")
                            .isGreaterThan(Duration.ofMillis(TRICKLE_SYNC_MILLIS));
                });
                arrivals.awaitExactly(1 + workload.messages);
                sluice.agent.awaitDrained("c0");
                assertThat(meter.writtenBytes())
                        .as("bytes that the kernel saw written")
                        .isPositive();
                return bytes(link.uplinkBytes() - before, workload)
                        .with(PAGES, meter.writtenBytes() / PAGE_BYTES / workload.messages);
            }
        }
    }

    private static Measurements bytes(long total, Workload workload) {
        return new Measurements().with(BYTES, (double) total / workload.messages);
    }
}
