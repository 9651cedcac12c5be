package dev.sluice.bench;

import dev.sluice.client.Producer;
import dev.sluice.client.TableReader;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.UUID;

/** Measures a table with one key for each of the plan's messages: how soon it answers after a kill, and how fast. */
public final class TableBench {
    public static final String SCENARIO = "table-reads";

    private static final String TABLE = "/v1/tables/big";
    private static final int READS = 20_000;
    private static final int LOOKUP_KEYS = 100;
    private static final int LOOKUPS = 1_000;

    private final BenchPlan plan;

    public TableBench(BenchPlan plan) {
        this.plan = plan;
    }

    /** Measures a local table, which is filled through the library. */
    public List<BenchResult> local() throws IOException {
        try (ScratchAgent agent = new ScratchAgent(
                plan.folder(),
                "sluice.table.big.topic=" + BenchPlan.TOPIC,
                "sluice.topic." + BenchPlan.TOPIC + ".clusters=none",
                "sluice.topic." + BenchPlan.TOPIC + ".local-retention=0")) {
            ScratchAgent.Usage before = agent.usage();
            long start = System.nanoTime();
            fill(agent);
            List<BenchResult> results =
                    new ArrayList<>(List.of(new BenchResult("table-fill", plan.messages(), System.nanoTime() - start)
                            .usage(before, agent.usage())));
            results.addAll(reads(agent, "table"));
            return results;
        }
    }

    /** Measures a mirror of a new topic at a broker. The cluster is paused during the reads. */
    public List<BenchResult> mirror(BrokerTarget target) throws IOException, InterruptedException {
        String topic = "sluice-bench-" + UUID.randomUUID();
        String type = target.type();
        List<String> settings = new ArrayList<>(target.configLines(BrokerTarget.TEMPLATE + topic));
        try (ScratchAgent sender = new ScratchAgent(plan.folder(), settings.toArray(String[]::new))) {
            fill(sender);
            DrainBench.awaitDelivery(sender);
        }
        settings.addAll(List.of("sluice.table.big.topic=" + topic, "sluice.table.big.cluster=bench"));
        List<BenchResult> results = new ArrayList<>();
        try (ScratchAgent agent = new ScratchAgent(plan.folder(), settings.toArray(String[]::new))) {
            ScratchAgent.Usage before = agent.usage();
            long start = System.nanoTime();
            agent.client().stream("POST", TABLE + "/refresh?timeout=1h").readAllBytes();
            results.add(new BenchResult(type + "-mirror-load", plan.messages(), System.nanoTime() - start)
                    .usage(before, agent.usage()));
            agent.client().call("POST", "/v1/clusters/bench/pause");
            results.addAll(reads(agent, type + "-mirror"));
        }
        return results;
    }

    private void fill(ScratchAgent agent) throws IOException {
        try (Producer producer =
                agent.client().newProducer().topic(BenchPlan.TOPIC).create()) {
            for (int i = 0; i < plan.messages(); i++) {
                var unused = producer.newMessage()
                        .key(key(i))
                        .allocatedValue(ByteBuffer.wrap(plan.sample(i)))
                        .sendAsync();
            }
        }
    }

    private List<BenchResult> reads(ScratchAgent agent, String scenarioPrefix) throws IOException {
        long started = agent.killAndRestart();
        read(agent, plan.messages() - 1);
        BenchResult first =
                new BenchResult(scenarioPrefix + "-first-read", 1).latencies(List.of(System.nanoTime() - started));

        Random random = new Random(1);
        ScratchAgent.Usage before = agent.usage();
        List<Long> latencies = new ArrayList<>();
        for (int i = 0; i < READS; i++) {
            long start = System.nanoTime();
            read(agent, random.nextInt(plan.messages()));
            latencies.add(System.nanoTime() - start);
        }
        BenchResult single = new BenchResult(
                        scenarioPrefix + "-get",
                        READS,
                        latencies.stream().mapToLong(Long::longValue).sum())
                .latencies(latencies)
                .usage(before, agent.usage());

        TableReader<byte[]> reader =
                agent.client().newTableViewBuilder().table("big").createReader();
        before = agent.usage();
        long start = System.nanoTime();
        for (int i = 0; i < LOOKUPS; i++) {
            List<String> keys = random.ints(LOOKUP_KEYS, 0, plan.messages())
                    .mapToObj(TableBench::key)
                    .toList();
            if (!reader.getAll(keys).keySet().containsAll(keys)) {
                throw new IOException("the table lacks keys");
            }
        }
        return List.of(
                first,
                single,
                new BenchResult(scenarioPrefix + "-lookup", (long) LOOKUPS * LOOKUP_KEYS, System.nanoTime() - start)
                        .usage(before, agent.usage()));
    }

    private void read(ScratchAgent agent, int index) throws IOException {
        try (InputStream value = agent.client().stream("GET", TABLE + "/keys/" + key(index))) {
            if (!Arrays.equals(value.readAllBytes(), plan.sample(index))) {
                throw new IOException("the table has the wrong value for " + key(index));
            }
        }
    }

    /** Scatters the keys, because real keys do not arrive in order. */
    private static String key(int index) {
        return "key-" + Integer.toHexString(index * 0x9E3779B1);
    }
}
