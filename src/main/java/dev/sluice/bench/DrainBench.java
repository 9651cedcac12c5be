package dev.sluice.bench;

import dev.sluice.client.Producer;
import dev.sluice.config.ClusterSettings;
import dev.sluice.config.ConfigFile;
import dev.sluice.config.Settings;
import dev.sluice.forward.BareLoad;
import dev.sluice.kafka.BareKafkaProducer;
import dev.sluice.message.Json;
import dev.sluice.pulsar.BarePulsarProducer;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;

/** Drains a backlog to a broker that the user names, into a new topic, and has the bare stock producer do the same. */
public final class DrainBench {
    private static final long LOOK_MILLIS = 50;
    private static final int MAX_ALARMS = 10;
    /** The last ends just after a first retry has run into the silence. */
    private static final List<Integer> OUTAGE_SECONDS = List.of(5, 1, 12);

    private final Plan plan;
    private final Target target;

    public DrainBench(Plan plan, Target target) {
        this.plan = plan;
        this.target = target;
    }

    /** The stock producer with the connector's settings: the values alone or, if stamped, with Sluice's two headers. */
    public Json bare(boolean stamped) throws IOException {
        ClusterSettings cluster =
                Objects.requireNonNull(Settings.read(new ConfigFile(null, String.join("\n", target.lines()), Map.of()))
                        .clusters()
                        .get(Target.CLUSTER));
        BareLoad load = new BareLoad(cluster.upstreamTopic(Plan.TOPIC), plan.messages(), plan::sample, stamped);
        long cpu = ScratchAgent.cpuNanos(ProcessHandle.current());
        long nanos = target.type().equals("kafka")
                ? BareKafkaProducer.time(cluster, load)
                : BarePulsarProducer.time(cluster, load);
        return new Result(target.type() + (stamped ? "-bare-stamped" : "-bare"), plan.messages(), nanos)
                .cpu(ScratchAgent.cpuNanos(ProcessHandle.current()) - cpu)
                .figures();
    }

    /** The topic is there beforehand. The time runs from before connecting until the last cursor is synced. */
    public Json drain(String scenario, String... more) throws IOException, InterruptedException {
        try (ScratchAgent agent =
                new ScratchAgent(plan.folder(), target.lines(more).toArray(String[]::new))) {
            fill(agent);
            long wireBefore = cluster(agent).number("wireBytes");
            ScratchAgent.Usage before = agent.usage();
            long start = System.nanoTime();
            command(agent, "resume");
            long wire = awaitDelivery(agent).number("wireBytes") - wireBefore;
            long nanos = System.nanoTime() - start;
            return new Result(scenario, plan.messages(), nanos)
                    .usage(before, agent.usage())
                    .perMessage("wireBytesPerMessage", wire)
                    .round("wireMbitPerSecond", wire * 8e3 / nanos)
                    .figures();
        }
    }

    /** How long an urgent message takes to be delivered, and its cursor synced, once the backlog is draining. */
    public Json alarms() throws IOException, InterruptedException {
        List<String> lines = new ArrayList<>(target.lines());
        lines.add("sluice.topic.alarms.priority=1");
        try (ScratchAgent agent = new ScratchAgent(plan.folder(), lines.toArray(String[]::new));
                Producer alarms = agent.client().newProducer().topic("alarms").create()) {
            alarms.send("creates the topic");
            fill(agent);
            command(agent, "resume");
            while (cluster(agent).number("pending") == plan.messages()) {
                TimeUnit.MILLISECONDS.sleep(LOOK_MILLIS);
            }
            List<Long> latencies = new ArrayList<>();
            do {
                TimeUnit.SECONDS.sleep(1);
                long start = System.nanoTime();
                alarms.send("fire");
                while (cluster(agent).object("topics").object("alarms").number("pending") > 0) {
                    TimeUnit.MILLISECONDS.sleep(LOOK_MILLIS);
                }
                latencies.add(System.nanoTime() - start);
            } while (latencies.size() < MAX_ALARMS && cluster(agent).number("pending") > 0);
            return new Result(target.type() + "-alarm", latencies.size(), 0)
                    .latencies(latencies)
                    .figures();
        }
    }

    /** How long after the link heals delivery resumes: after cuts, and after silences that leave connections half open. */
    public Json recovery(Link link) throws IOException, InterruptedException {
        try (ScratchAgent agent = new ScratchAgent(plan.folder(), target.lines().toArray(String[]::new))) {
            List<Long> latencies = new ArrayList<>();
            for (int seconds : OUTAGE_SECONDS) {
                Loads.singles(plan).send(agent, 1);
                awaitDelivery(agent);
                Runnable blow = latencies.isEmpty() ? link::cut : link::silence;
                blow.run();
                Loads.singles(plan).send(agent, 1);
                TimeUnit.SECONDS.sleep(seconds);
                link.heal();
                long start = System.nanoTime();
                while (cluster(agent).number("pending") > 0) {
                    TimeUnit.MILLISECONDS.sleep(LOOK_MILLIS);
                }
                latencies.add(System.nanoTime() - start);
            }
            return new Result(target.type() + "-recovery", latencies.size(), 0)
                    .latencies(latencies)
                    .figures();
        }
    }

    /** Leaves the cluster paused, with its topic created and the backlog waiting. */
    private void fill(ScratchAgent agent) throws IOException, InterruptedException {
        Loads.singles(plan).send(agent, 1);
        awaitDelivery(agent);
        command(agent, "pause");
        Loads.lines(plan, "").send(agent, plan.messages());
    }

    private static void command(ScratchAgent agent, String verb) throws IOException {
        agent.client().http().call("POST", "/v1/clusters/" + Target.CLUSTER + "/" + verb);
    }

    private static Json cluster(ScratchAgent agent) throws IOException {
        return agent.status().object("clusters").object(Target.CLUSTER);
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
            TimeUnit.MILLISECONDS.sleep(LOOK_MILLIS);
        }
    }
}
