package dev.sluice.compare;

import static dev.sluice.compare.measure.Metric.CPU;
import static dev.sluice.compare.measure.Metric.PEAK_MEMORY;
import static dev.sluice.compare.measure.Metric.RATE;
import static dev.sluice.compare.measure.Metric.WAIT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.compare.load.BareProducers;
import dev.sluice.compare.load.Workload;
import dev.sluice.compare.measure.Measurements;
import dev.sluice.compare.measure.ResourceMeter;
import dev.sluice.compare.measure.Trial;
import dev.sluice.compare.servers.Kafka;
import dev.sluice.compare.servers.Pulsar;
import dev.sluice.compare.servers.Sluice;
import dev.sluice.testing.AgentProcess;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import org.apache.pulsar.client.api.Schema;
import org.apache.pulsar.client.api.TableView;

/** Mirrors of a topic whose keys are all distinct, and not in sorted order. */
final class MirrorRow {
    /** Three times what version 0.1.0 loaded on the machine that docs/performance.md describes. */
    private static final double TARGET_ROWS_PER_SECOND = 267_000;

    private static final String PATH = "/v1/tables/mirror";
    private final RunContext context;
    private final Workload rows;
    private final String topic;
    private final int lastRow;

    MirrorRow(RunContext context) {
        this.context = context;
        this.rows = context.workload(1).with(workload -> workload.keys = workload.messages);
        this.topic = rows.upstreamTopics().get(0);
        this.lastRow = rows.messages - 1;
    }

    /** The broker is its own, so that the topic has no other row's messages. */
    List<ResultLine> loadFromKafka() throws Exception {
        try (Kafka kafka = new Kafka()) {
            kafka.create(List.of(topic));
            BareProducers.kafka(kafka.servers(), rows, false).runAndClose();
            return loads("Kafka", kafka.cluster());
        }
    }

    List<ResultLine> loadFromPulsar() throws Exception {
        try (Pulsar pulsar = retainingPulsar()) {
            BareProducers.pulsar(pulsar.client, rows, false).runAndClose();
            return loads("Pulsar", pulsar.cluster());
        }
    }

    private static Pulsar retainingPulsar() throws IOException {
        return new Pulsar("defaultRetentionTimeInMinutes=-1", "defaultRetentionSizeInMB=-1");
    }

    private List<ResultLine> loads(String broker, List<String> cluster) throws Exception {
        Measurements load = context.alternateAfterWarmUp(List.of(new Trial("Sluice", () -> load(cluster))))
                .get(0);
        String work = String.format(Locale.ROOT, "Loading a mirror of %,d keys from %s", rows.keys, broker);
        return List.of(ResultLine.atLeast(work, load, RATE, TARGET_ROWS_PER_SECOND)
                .withNote("Its cost", load.format(CPU, PEAK_MEMORY)));
    }

    /** The time runs from declaring the mirror until all its rows are synced. */
    private Measurements load(List<String> cluster) throws Exception {
        try (Sluice sluice = new Sluice(rows, cluster)) {
            Measurements measurements = ResourceMeter.time(sluice, rows.keys, () -> {
                sluice.agent.request("PUT", PATH + "?cluster=c0&topic=" + topic, new byte[0]);
                assertThat(sluice.agent
                                .post(PATH + "/refresh?timeout=1h", "")
                                .json()
                                .text("state"))
                        .isEqualTo("live");
            });
            assertThat(sluice.agent.get(PATH + "/count").json().number("count")).isEqualTo(rows.keys);
            assertThat(sluice.agent
                            .get(PATH + "/keys/" + rows.key(lastRow))
                            .response()
                            .body())
                    .isEqualTo(rows.value(lastRow));
            return measurements;
        }
    }

    /** How soon after its start a table of a Pulsar topic answers: the agent's mirror, and Pulsar's own TableView. */
    List<ResultLine> firstRead() throws Exception {
        try (Pulsar pulsar = retainingPulsar();
                AgentProcess agent = new AgentProcess(
                        "sluice.cluster.c0." + pulsar.cluster().get(0),
                        "sluice.table.mirror.cluster=c0",
                        "sluice.table.mirror.topic=" + topic)) {
            BareProducers.pulsar(pulsar.client, rows, false).runAndClose();
            assertThat(agent.start()
                            .post("/v1/tables/mirror/refresh?timeout=1h", "")
                            .status())
                    .isLessThan(300);
            List<Measurements> all = context.alternateAfterWarmUp(List.of(
                    new Trial("Sluice", () -> restartAndRead(agent)),
                    new Trial("TableView", () -> openAndRead(pulsar))));
            String work = String.format(Locale.ROOT, "First read of a mirror of %,d keys after a start", rows.keys);
            return List.of(ResultLine.smaller(work, WAIT, all.get(0), "Pulsar's TableView", all.get(1), 1));
        }
    }

    private Measurements restartAndRead(AgentProcess agent) {
        agent.kill();
        long start = System.nanoTime();
        return checked(
                start,
                agent.start()
                        .get("/v1/tables/mirror/keys/" + rows.key(lastRow))
                        .response()
                        .body());
    }

    private Measurements openAndRead(Pulsar pulsar) throws IOException {
        // With a short name, the view would not read the existing messages.
        String fullName = "persistent://public/default/" + topic;
        long start = System.nanoTime();
        try (TableView<byte[]> view =
                pulsar.client.newTableView(Schema.BYTES).topic(fullName).create()) {
            return checked(start, view.get(rows.key(lastRow)));
        }
    }

    private Measurements checked(long startNanos, byte[] value) {
        Measurements measurements = new Measurements().with(WAIT, (System.nanoTime() - startNanos) / 1e6);
        assertThat(value).isEqualTo(rows.value(lastRow));
        return measurements;
    }
}
