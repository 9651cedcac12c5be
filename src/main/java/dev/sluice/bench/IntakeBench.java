package dev.sluice.bench;

import dev.sluice.client.Producer;
import dev.sluice.client.Reader;
import dev.sluice.client.SluiceException;
import dev.sluice.message.internal.Json;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/** The scenarios that need no broker. Each has a fresh agent, whose messages wait on disk as in an outage. */
public final class IntakeBench {
    public static final List<String> SCENARIOS = List.of(
            "lines", "objects", "keyed", "library", "send", "single", "table", "delayed", "lateness", "due-at-once");

    private static final int MAX_SINGLES = 5_000;
    private static final int HOT_KEYS = 1_000;
    private static final int MAX_TIMED_DELAYS = 500;

    private final BenchPlan plan;

    public IntakeBench(BenchPlan plan) {
        this.plan = plan;
    }

    public BenchResult run(String scenario) throws IOException, InterruptedException {
        int messagesPerSender = plan.messages() / plan.senders();
        return switch (scenario) {
            case "lines" -> intake(scenario, Workloads.lines(plan, ""), messagesPerSender);
            case "objects" -> intake(scenario, Workloads.objects(plan, 0), messagesPerSender);
            case "keyed" -> intake(scenario, Workloads.objects(plan, HOT_KEYS), messagesPerSender);
            case "library" -> intake(scenario, Workloads.library(plan), messagesPerSender);
            case "send" -> intake(scenario, Workloads.command(plan), messagesPerSender);
            case "single" -> intake(scenario, Workloads.singles(plan), Math.min(messagesPerSender, MAX_SINGLES));
            case "table" ->
                intake(
                        scenario,
                        Workloads.objects(plan, HOT_KEYS),
                        messagesPerSender,
                        "sluice.table.latest.topic=" + BenchPlan.TOPIC);
            case "delayed" -> intake(scenario, Workloads.lines(plan, "&deliverAfter=1d"), messagesPerSender);
            case "lateness" -> lateness();
            case "due-at-once" -> dueAtOnce();
            default -> throw new IllegalArgumentException(scenario);
        };
    }

    private BenchResult intake(String scenario, Workloads.Workload workload, int messagesPerSender, String... settings)
            throws IOException, InterruptedException {
        try (ScratchAgent agent = new ScratchAgent(plan.folder(), settings)) {
            ScratchAgent.Usage before = agent.usage();
            long start = System.nanoTime();
            List<Long> latencies = Workloads.run(plan, workload, agent, messagesPerSender);
            long nanos = System.nanoTime() - start;
            ScratchAgent.Usage after = agent.usage();
            long sent = (long) messagesPerSender * plan.senders();
            if (topic(agent).number("stored") + topic(agent).number("delayed") != sent) {
                throw new IOException("the agent holds " + topic(agent) + " after " + sent + " were sent");
            }
            return new BenchResult(scenario, sent, nanos)
                    .latencies(latencies)
                    .usage(before, after)
                    .perMessage(Figure.DISK_BYTES_PER_MESSAGE, after.storeBytes() - before.storeBytes());
        }
    }

    /** Measures how long after its due time a delayed message reaches a reader of an idle agent. */
    private BenchResult lateness() throws IOException {
        int messages = Math.min(plan.messages(), MAX_TIMED_DELAYS);
        try (ScratchAgent agent = new ScratchAgent(plan.folder());
                Reader reader =
                        agent.client().newReader().topic(BenchPlan.TOPIC).create();
                Producer producer =
                        agent.client().newProducer().topic(BenchPlan.TOPIC).create()) {
            Random random = new Random(1);
            long first = System.currentTimeMillis() + 1_000;
            for (int i = 0; i < messages; i++) {
                var unused = producer.newMessage()
                        .value(plan.sample(i))
                        .deliverAt(first + random.nextInt(6 * messages))
                        .sendAsync();
            }
            producer.flush();
            List<Long> late = new ArrayList<>();
            while (late.size() < messages) {
                Instant due = Instant.ofEpochMilli(reader.readNext().getDeliverAt());
                late.add(Duration.between(due, Instant.now()).toNanos());
            }
            return new BenchResult("lateness", messages).latencies(late);
        }
    }

    /**
     * Measures how fast messages with the same due time enter the log, and the latency of one other sender meanwhile.
     */
    private BenchResult dueAtOnce() throws IOException, InterruptedException {
        try (ScratchAgent agent = new ScratchAgent(plan.folder());
                Producer bystander =
                        agent.client().newProducer().topic("bystander").create()) {
            long trial = System.nanoTime();
            Workloads.lines(plan, "&deliverAfter=1d").send(agent, plan.messages() / 10);
            long due = System.currentTimeMillis() + 1_000 + (System.nanoTime() - trial) / 1_000_000 * 20;
            Workloads.lines(plan, "&deliverAt=" + due).send(agent, plan.messages());
            if (topic(agent).number("stored") > 0) {
                throw new IOException("the messages fell due while they were still being sent; try again");
            }
            ScratchAgent.Usage before = agent.usage();
            Thread.sleep(Math.max(0, due - System.currentTimeMillis()));
            long start = System.nanoTime();
            List<Long> latencies = new ArrayList<>();
            do {
                long sent = System.nanoTime();
                bystander.send(plan.sample(0));
                latencies.add(System.nanoTime() - sent);
            } while (topic(agent).number("stored") < plan.messages());
            return new BenchResult("due-at-once", plan.messages(), System.nanoTime() - start)
                    .latencies(latencies)
                    .usage(before, agent.usage());
        }
    }

    private static Json topic(ScratchAgent agent) throws SluiceException {
        return agent.client().call("GET", "/v1/topics/" + BenchPlan.TOPIC);
    }
}
