package dev.sluice.bench;

import dev.sluice.client.Producer;
import dev.sluice.client.Reader;
import dev.sluice.client.SluiceException;
import dev.sluice.message.Json;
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

    private final Plan plan;

    public IntakeBench(Plan plan) {
        this.plan = plan;
    }

    public Json run(String scenario) throws IOException, InterruptedException {
        int each = plan.messages() / plan.senders();
        Result result =
                switch (scenario) {
                    case "lines" -> intake(scenario, Loads.lines(plan, ""), each);
                    case "objects" -> intake(scenario, Loads.objects(plan, 0), each);
                    case "keyed" -> intake(scenario, Loads.objects(plan, HOT_KEYS), each);
                    case "library" -> intake(scenario, Loads.library(plan), each);
                    case "send" -> intake(scenario, Loads.command(plan), each);
                    case "single" -> intake(scenario, Loads.singles(plan), Math.min(each, MAX_SINGLES));
                    case "table" ->
                        intake(
                                scenario,
                                Loads.objects(plan, HOT_KEYS),
                                each,
                                "sluice.table.latest.topic=" + Plan.TOPIC);
                    case "delayed" -> intake(scenario, Loads.lines(plan, "&deliverAfter=1d"), each);
                    case "lateness" -> lateness();
                    case "due-at-once" -> dueAtOnce();
                    default -> throw new IllegalArgumentException(scenario);
                };
        return result.figures();
    }

    private Result intake(String scenario, Loads.Load load, int each, String... settings)
            throws IOException, InterruptedException {
        try (ScratchAgent agent = new ScratchAgent(plan.folder(), settings)) {
            ScratchAgent.Usage before = agent.usage();
            long start = System.nanoTime();
            List<Long> latencies = Loads.run(plan, load, agent, each);
            long nanos = System.nanoTime() - start;
            ScratchAgent.Usage after = agent.usage();
            long sent = (long) each * plan.senders();
            if (topic(agent).number("stored") + topic(agent).number("delayed") != sent) {
                throw new IOException("the agent holds " + topic(agent) + " after " + sent + " were sent");
            }
            return new Result(scenario, sent, nanos)
                    .latencies(latencies)
                    .usage(before, after)
                    .perMessage("diskBytesPerMessage", after.storeBytes() - before.storeBytes());
        }
    }

    /** How long after its due time a reader of an idle agent has a delayed message. */
    private Result lateness() throws IOException {
        int messages = Math.min(plan.messages(), MAX_TIMED_DELAYS);
        try (ScratchAgent agent = new ScratchAgent(plan.folder());
                Reader reader = agent.client().newReader().topic(Plan.TOPIC).create();
                Producer producer =
                        agent.client().newProducer().topic(Plan.TOPIC).create()) {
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
            return new Result("lateness", messages, 0).latencies(late);
        }
    }

    /** How fast messages that share a due time join the log, and what a lone sender's latency is meanwhile. */
    private Result dueAtOnce() throws IOException, InterruptedException {
        try (ScratchAgent agent = new ScratchAgent(plan.folder());
                Producer bystander =
                        agent.client().newProducer().topic("bystander").create()) {
            long trial = System.nanoTime();
            Loads.lines(plan, "&deliverAfter=1d").send(agent, plan.messages() / 10);
            long due = System.currentTimeMillis() + 1_000 + (System.nanoTime() - trial) / 1_000_000 * 20;
            Loads.lines(plan, "&deliverAt=" + due).send(agent, plan.messages());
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
            return new Result("due-at-once", plan.messages(), System.nanoTime() - start)
                    .latencies(latencies)
                    .usage(before, agent.usage());
        }
    }

    private static Json topic(ScratchAgent agent) throws SluiceException {
        return agent.client().http().call("GET", "/v1/topics/" + Plan.TOPIC);
    }
}
