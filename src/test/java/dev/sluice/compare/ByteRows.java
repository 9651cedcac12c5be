package dev.sluice.compare;

import static dev.sluice.compare.Figure.BYTES;
import static dev.sluice.compare.Figure.PAGES;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.bench.Link;
import java.time.Duration;
import java.util.List;
import java.util.Locale;

/** What a message costs on the disk and on the uplink, in bulk and in a trickle. */
final class ByteRows {
    private static final int TRICKLE_PER_SECOND = 10;
    private static final int TRICKLE_SYNC_MILLIS = 20;
    private static final double PAGE_BYTES = 4096;

    private interface Filling {
        void fill(Sluice sluice) throws Exception;
    }

    private final Rig rig;

    ByteRows(Rig rig) {
        this.rig = rig;
    }

    List<Line> disk() throws Exception {
        Workload workload = rig.workload(1);
        List<Figures> all = rig.alternate(List.of(
                new Trial("Sluice", () -> stored(workload, sluice -> sluice.fill(workload))),
                new Trial("Kafka", () -> storedByKafka(workload))));
        return List.of(Line.smaller("Disk for a waiting message", all.get(0), "Kafka", all.get(1), 1 / 3.0));
    }

    List<Line> uplink() throws Exception {
        Workload workload = rig.workload(2);
        List<Figures> all = rig.alternate(List.of(
                new Trial("Sluice", () -> forwarded(workload)),
                new Trial("stock producer", () -> produced(workload, false)),
                new Trial("stock producer with headers", () -> produced(workload, true))));
        return List.of(
                Line.smaller(
                        "Uplink for a message",
                        all.get(0),
                        "the stock producer, zstd, 256 KB batches",
                        all.get(1),
                        1.15),
                Line.smaller(
                        "Uplink for a message", all.get(0), "the same with Sluice's two headers", all.get(2), 1.15));
    }

    List<Line> trickle() throws Exception {
        int linger = rig.seconds(30);
        List<Figures> all = rig.alternate(List.of(
                new Trial("trickle", () -> trickled(linger)), new Trial("bulk", () -> forwarded(rig.workload(5)))));
        String work = "A trickle of " + TRICKLE_PER_SECOND + "/s, syncs of " + TRICKLE_SYNC_MILLIS + " ms, `linger="
                + linger + "s`: ";
        return List.of(
                Line.within(work + "written for a message", all.get(0), PAGES, "a page for each sync", 1.5),
                Line.smaller(work + "uplink for a message", all.get(0), "Sluice in bulk", all.get(1), 1.5));
    }

    /** One sender, so that no two messages share a sync, as in a trickle. */
    List<Line> trickleBacklog() throws Exception {
        Workload workload = rig.workload(20);
        Figures ours = rig.repeat(new Trial(
                "Sluice",
                () -> stored(workload, sluice -> sluice.singles(workload, 1).runAndClose())));
        return List.of(Line.within(
                String.format(Locale.ROOT, "Disk for each of %,d single messages", workload.messages),
                ours,
                BYTES,
                "",
                100));
    }

    private Figures stored(Workload workload, Filling filling) throws Exception {
        try (Sluice sluice = new Sluice(workload, Gate.shut())) {
            long empty = sluice.diskBytes("data");
            filling.fill(sluice);
            sluice.expectWaiting(workload.messages);
            return bytes(sluice.settledBytes("data", rig.seconds(5)) - empty, workload);
        }
    }

    private Figures storedByKafka(Workload workload) throws Exception {
        Kafka kafka = rig.upstream();
        try (Arrivals arrivals = kafka.arrivals(List.of(workload.topic(0)))) {
            String partition = "data/" + workload.topic(0) + "-0";
            long before = kafka.diskBytes(partition);
            StockProducer.load(kafka.servers(), workload, workload.inFlight()).runAndClose();
            arrivals.awaitExactly(workload.messages);
            return bytes(kafka.settledBytes(partition, 1) - before, workload);
        }
    }

    private Figures forwarded(Workload workload) throws Exception {
        Kafka kafka = rig.upstream();
        try (Arrivals arrivals = kafka.arrivals(workload.upstreamTopics());
                Sluice sluice = new Sluice(workload, kafka.countedServers())) {
            sluice.fill(workload);
            try (Link link = kafka.countingLink()) {
                arrivals.awaitExactly(workload.messages);
                return bytes(link.uplinkBytes(), workload);
            }
        }
    }

    private Figures produced(Workload workload, boolean stamped) throws Exception {
        Kafka kafka = rig.upstream();
        try (Arrivals arrivals = kafka.arrivals(workload.upstreamTopics());
                Link link = kafka.countingLink()) {
            StockProducer.compressed(
                    kafka.countedServers(), workload.upstreamTopics().get(0), workload, stamped);
            arrivals.awaitExactly(workload.messages);
            return bytes(link.uplinkBytes(), workload);
        }
    }

    /** One whole linger on a connection that is already made, until its cursor is synced. */
    private Figures trickled(int lingerSeconds) throws Exception {
        Workload workload = new Workload(rig.readings, lingerSeconds * TRICKLE_PER_SECOND);
        Kafka kafka = rig.upstream();
        try (Arrivals arrivals = kafka.arrivals(workload.upstreamTopics());
                Link link = kafka.countingLink();
                Sluice sluice = new Sluice(
                        workload,
                        kafka.countedServers(),
                        TRICKLE_SYNC_MILLIS,
                        "sluice.cluster.c0.linger=" + lingerSeconds + "s")) {
            sluice.deliverOne(workload);
            long before = link.uplinkBytes();
            try (Meter meter = new Meter(sluice)) {
                Load.paced(workload.messages, TRICKLE_PER_SECOND, index -> {
                    long start = System.nanoTime();
                    sluice.agent.send(workload.topic(0), new String(workload.value(index), UTF_8));
                    assertThat(Duration.ofNanos(System.nanoTime() - start))
                            .as("a request with a slowed sync")
                            .isGreaterThan(Duration.ofMillis(TRICKLE_SYNC_MILLIS));
                });
                arrivals.awaitExactly(1 + workload.messages);
                sluice.agent.drained("c0");
                assertThat(meter.writtenBytes())
                        .as("bytes that the kernel saw written")
                        .isPositive();
                return bytes(link.uplinkBytes() - before, workload)
                        .with(PAGES, meter.writtenBytes() / PAGE_BYTES / workload.messages);
            }
        }
    }

    private static Figures bytes(long total, Workload workload) {
        return new Figures().with(BYTES, (double) total / workload.messages);
    }
}
