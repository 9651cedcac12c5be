package dev.sluice.compare;

import static dev.sluice.compare.measure.Metric.P99;
import static dev.sluice.compare.measure.Metric.RATE;

import dev.sluice.client.Producer;
import dev.sluice.client.SluiceClient;
import dev.sluice.compare.load.Load;
import dev.sluice.compare.load.StockProducer;
import dev.sluice.compare.load.Workload;
import dev.sluice.compare.measure.Measurements;
import dev.sluice.compare.measure.Trial;
import dev.sluice.compare.servers.BareDisk;
import dev.sluice.compare.servers.Sluice;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.kafka.clients.producer.ProducerRecord;

/** The time from a sender to a consumer of the upstream Kafka, at a steady rate. */
final class LatencyRow {
    private static final int PER_SECOND = 1_000;
    private static final double MAX_ADDED_MILLIS = 5;
    private static final long TIMEOUT_SECONDS = 60;
    private static final int WARM_UP_SPEEDUP = 10;

    private final RunContext context;
    private final Workload workload;
    private final int warmUp;
    private final int warmUpRounds;

    LatencyRow(RunContext context) {
        this.context = context;
        this.warmUp = context.scaledSeconds(3) * PER_SECOND;
        this.warmUpRounds = context.messages < RunContext.FULL_SIZE ? 0 : 8;
        this.workload = new Workload(context.readings, warmUp + context.scaledSeconds(5) * PER_SECOND);
    }

    List<ResultLine> measure() throws Exception {
        String broker = context.upstream().servers();
        // The broker's JIT compiler needs many more small requests than one trial makes.
        for (int i = 0; i < warmUpRounds; i++) {
            library(broker, WARM_UP_SPEEDUP * PER_SECOND);
            directly(broker, WARM_UP_SPEEDUP * PER_SECOND);
        }
        List<Measurements> all = context.alternateAfterWarmUp(List.of(
                new Trial("library", () -> library(broker, PER_SECOND)),
                new Trial("directly", () -> directly(broker, PER_SECOND)),
                new Trial("the disk", () -> p99(BareDisk.syncLatencies(workload, PER_SECOND)))));
        double added = all.get(0).get(P99) - all.get(1).get(P99);
        return List.of(new ResultLine(
                        "Sender to upstream consumer at " + RATE.format(PER_SECOND) + ", p99",
                        all.get(0).format(P99),
                        "producing directly: " + all.get(1).format(P99),
                        "at most " + P99.format(MAX_ADDED_MILLIS) + " more",
                        P99.format(added) + " more",
                        added <= MAX_ADDED_MILLIS)
                .withNote("only appending and syncing", all.get(2).format(P99)));
    }

    private Measurements library(String broker, int perSecond) throws Exception {
        try (Sluice sluice = new Sluice(workload, broker);
                SluiceClient client = sluice.agent.client();
                Producer producer =
                        client.newProducer().topic(workload.topic(0)).create()) {
            return measureLatency(perSecond, index -> producer.sendAsync(workload.value(index)));
        }
    }

    private Measurements directly(String broker, int perSecond) throws Exception {
        String topic = workload.upstreamTopics().get(0);
        try (var producer = StockProducer.open(broker, Map.of("linger.ms", 0))) {
            return measureLatency(
                    perSecond, index -> producer.send(new ProducerRecord<>(topic, workload.value(index))));
        }
    }

    /** Latency is measured from when a message was due to be sent, which avoids coordinated omission. */
    private Measurements measureLatency(int perSecond, IntFunction<Future<?>> send) throws Exception {
        try (var consumer = context.upstream().consumer(workload.upstreamTopics())) {
            CompletableFuture<long[]> planned =
                    CompletableFuture.supplyAsync(() -> Load.paced(workload.messages, perSecond, index -> {
                        var unused = send.apply(index);
                    }));
            long[] arrived = new long[workload.messages];
            long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(TIMEOUT_SECONDS);
            for (int count = 0; count < arrived.length; ) {
                var records = consumer.poll(Duration.ofSeconds(1));
                long now = System.nanoTime();
                for (var record : records) {
                    if (!Arrays.equals(record.value(), workload.value(count))) {
                        throw new IllegalStateException("message " + count + " is not the one that was sent");
                    }
                    arrived[count++] = now;
                }
                if (now > deadline) {
                    throw new IllegalStateException("only " + count + " messages arrived");
                }
            }
            long[] sent = planned.get();
            return p99(IntStream.range(0, sent.length)
                    .mapToLong(i -> arrived[i] - sent[i])
                    .toArray());
        }
    }

    private Measurements p99(long[] nanos) {
        long[] sorted = Arrays.stream(nanos).skip(warmUp).sorted().toArray();
        return new Measurements().with(P99, sorted[sorted.length * 99 / 100] / 1e6);
    }
}
