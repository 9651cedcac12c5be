package dev.sluice.bench;

import dev.sluice.client.Producer;
import dev.sluice.message.internal.Json;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Measures how fast a backlog drains into a new topic at the user's broker. */
public final class DrainBench {
    private static final long POLL_INTERVAL_MILLIS = 50;
    private static final int MAX_ALARMS = 10;
    /** The last outage ends just after the first retry has run into the silent link, which is the worst case. */
    private static final List<Integer> OUTAGE_SECONDS = List.of(5, 1, 12);

    private final BenchPlan plan;
    private final BrokerTarget target;

    public DrainBench(BenchPlan plan, BrokerTarget target) {
        this.plan = plan;
        this.target = target;
    }

    /** Measures from before connecting until the last cursor is synced. The topic is created beforehand. */
    public BenchResult drain(String scenario, String... extraSettings) throws IOException, InterruptedException {
        try (ScratchAgent agent = new ScratchAgent(
                plan.folder(), target.configLines(extraSettings).toArray(String[]::new))) {
            fill(agent);
            long wireBefore = cluster(agent).number("wireBytes");
            ScratchAgent.Usage before = agent.usage();
            long start = System.nanoTime();
            command(agent, "resume");
            long wire = awaitDelivery(agent).number("wireBytes") - wireBefore;
            long nanos = System.nanoTime() - start;
            return new BenchResult(scenario, plan.messages(), nanos)
                    .usage(before, agent.usage())
                    .perMessage(Figure.WIRE_BYTES_PER_MESSAGE, wire)
                    .put(Figure.WIRE_MBIT_PER_SECOND, wire * 8e3 / nanos);
        }
    }

    /** Measures how long an urgent message takes to be delivered, and its cursor synced, while a backlog drains. */
    public BenchResult alarms() throws IOException, InterruptedException {
        List<String> lines = new ArrayList<>(target.configLines());
        lines.add("sluice.topic.alarms.priority=1");
        try (ScratchAgent agent = new ScratchAgent(plan.folder(), lines.toArray(String[]::new));
                Producer alarms = agent.client().newProducer().topic("alarms").create()) {
            alarms.send("creates the topic");
            fill(agent);
            command(agent, "resume");
            while (cluster(agent).number("pending") == plan.messages()) {
                TimeUnit.MILLISECONDS.sleep(POLL_INTERVAL_MILLIS);
            }
            List<Long> latencies = new ArrayList<>();
            do {
                TimeUnit.SECONDS.sleep(1);
                long start = System.nanoTime();
                alarms.send("fire");
                while (cluster(agent).object("topics").object("alarms").number("pending") > 0) {
                    TimeUnit.MILLISECONDS.sleep(POLL_INTERVAL_MILLIS);
                }
                latencies.add(System.nanoTime() - start);
            } while (latencies.size() < MAX_ALARMS && cluster(agent).number("pending") > 0);
            return new BenchResult(target.type() + "-alarm", latencies.size()).latencies(latencies);
        }
    }

    /**
     * Measures how soon delivery resumes once the link heals: after a cut, and after silences that leave connections
     * half open.
     */
    public BenchResult recovery(SimulatedLink link) throws IOException, InterruptedException {
        try (ScratchAgent agent =
                new ScratchAgent(plan.folder(), target.configLines().toArray(String[]::new))) {
            List<Long> latencies = new ArrayList<>();
            for (int seconds : OUTAGE_SECONDS) {
                Workloads.singles(plan).send(agent, 1);
                awaitDelivery(agent);
                Runnable outage = latencies.isEmpty() ? link::cut : link::silence;
                outage.run();
                Workloads.singles(plan).send(agent, 1);
                TimeUnit.SECONDS.sleep(seconds);
                link.heal();
                long start = System.nanoTime();
                while (cluster(agent).number("pending") > 0) {
                    TimeUnit.MILLISECONDS.sleep(POLL_INTERVAL_MILLIS);
                }
                latencies.add(System.nanoTime() - start);
            }
            return new BenchResult(target.type() + "-recovery", latencies.size()).latencies(latencies);
        }
    }

    /** Leaves the cluster paused, with its topic created and the backlog waiting. */
    private void fill(ScratchAgent agent) throws IOException, InterruptedException {
        Workloads.singles(plan).send(agent, 1);
        awaitDelivery(agent);
        command(agent, "pause");
        Workloads.lines(plan, "").send(agent, plan.messages());
    }

    private static void command(ScratchAgent agent, String verb) throws IOException {
        agent.client().call("POST", "/v1/clusters/" + BrokerTarget.CLUSTER + "/" + verb);
    }

    private static Json cluster(ScratchAgent agent) throws IOException {
        return agent.status().object("clusters").object(BrokerTarget.CLUSTER);
    }

    static Json awaitDelivery(ScratchAgent agent) throws IOException, InterruptedException {
        while (true) {
            Json cluster = cluster(agent);
            if (cluster.has("error") || cluster.number("deadLetters") > 0) {
                throw new IOException("the broker does not take the messages: " + cluster.text("error"));
            }
            if (cluster.number("pending") == 0) {
                return cluster;
            }
            TimeUnit.MILLISECONDS.sleep(POLL_INTERVAL_MILLIS);
        }
    }
}
