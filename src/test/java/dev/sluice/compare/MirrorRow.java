package dev.sluice.compare;

import static dev.sluice.compare.measure.Metric.WAIT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.compare.load.BareProducers;
import dev.sluice.compare.load.Workload;
import dev.sluice.compare.measure.Measurements;
import dev.sluice.compare.measure.Trial;
import dev.sluice.compare.servers.Pulsar;
import dev.sluice.testing.AgentProcess;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import org.apache.pulsar.client.api.Schema;
import org.apache.pulsar.client.api.TableView;

/** How soon after its start a table of a Pulsar topic answers: the agent's mirror, and Pulsar's own TableView. */
final class MirrorRow {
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

    List<ResultLine> measure() throws Exception {
        try (Pulsar pulsar = new Pulsar("defaultRetentionTimeInMinutes=-1", "defaultRetentionSizeInMB=-1");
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
