package dev.sluice.blackbox;

import static dev.sluice.testing.Harness.eventually;
import static dev.sluice.testing.Harness.figure;
import static dev.sluice.testing.Harness.rounds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.client.SluiceException;
import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.Doors;
import dev.sluice.testing.History;
import dev.sluice.testing.KafkaBroker;
import dev.sluice.testing.LoopDisk;
import dev.sluice.testing.Mishaps;
import dev.sluice.testing.OnDebian;
import dev.sluice.testing.Upstream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Power cuts that discard whatever was not synced. */
@OnDebian
class PowerIT {
    /** When the power fails: just before one of the next few calls that match. */
    private enum Moment {
        INTAKE("sync sluice-writer *.log", 40),
        FLUSH("sync rocksdb:high *", 6),
        RELEASE("sync sluice-writer *.log", 3),
        COMPACTION("sync rocksdb:low *", 3),
        TRIMMING("unlink * *.blob", 3),
        RECOVERY("* * */data/*", 12);

        final String call;
        final int within;

        Moment(String call, int within) {
            this.call = call;
            this.within = within;
        }
    }

    @Test
    void nothingAcknowledgedIsLostAndEveryRestartNeedsNoHelp() throws Exception {
        Upstream kafka = KafkaBroker.shared();
        History http = new History(kafka.newTopic(2), Integer.MAX_VALUE);
        History library = new History(kafka.newTopic(2), 100);
        History wire = new History(kafka.newTopic(2), 100);
        History delayed = new History(kafka.newTopic(1), 0);
        long seed = Long.getLong("seed", 1);
        Random random = new Random(seed);
        int cuts = rounds(Moment.values().length, 200);
        try (LoopDisk disk = new LoopDisk(96);
                AgentProcess agent = new AgentProcess()) {
            agent.configure(Stream.concat(
                            kafka.cluster("cloud").stream(),
                            Stream.of(
                                    disk.storeSetting(),
                                    "sluice.store.max-size=40M",
                                    "sluice.table.all.topic=" + http.topic,
                                    "sluice.table.latest.topic=" + library.topic,
                                    "sluice.topic.bulk.clusters=none",
                                    "sluice.topic.bulk.local-retention=0"))
                    .toList());
            Mishaps mishaps = new Mishaps(agent);
            agent.start();
            try (Doors doors = new Doors(agent, Duration.ofMillis(20))) {
                doors.http(http, "");
                doors.http(delayed, "?deliverAfter=200ms");
                doors.library(library);
                doors.kafka(wire);
                doors.repeat(count -> sendBulk(agent, count));
                for (int cut = 0; cut < cuts; cut++) {
                    awaitProgress(List.of(http, library, wire, delayed));
                    strike(agent, disk, mishaps, Moment.values()[cut % Moment.values().length], random);
                    agent.start();
                }
            }
            eventually(() -> assertThat(agent.status().number("delayed")).isZero());
            long delivered = agent.drained("cloud").number("delivered");
            int duplicates = Stream.of(http, library, wire, delayed)
                    .mapToInt(history -> history.check(kafka))
                    .sum();
            assertThat(rows(agent, "all")).isEqualTo(latest(kafka, http));
            assertThat(rows(agent, "latest")).isEqualTo(latest(kafka, library));
            assertThat(agent.status().object("store").list("damage")).isEmpty();
            figure("%d power cuts (seed %d): %d messages delivered, none lost, %d duplicates"
                    .formatted(cuts, seed, delivered, duplicates));
        }
    }

    @Test
    void aRepairThatIsCutOffIsFinishedAtTheNextStart() throws Exception {
        History history = new History("t", 0);
        Random random = new Random(1);
        try (LoopDisk disk = new LoopDisk(96);
                AgentProcess agent = new AgentProcess(disk.storeSetting(), "sluice.store.max-size=48M")) {
            Mishaps mishaps = new Mishaps(agent);
            agent.start();
            // Nothing drains here, and a few more rounds would fill the store.
            for (int cut = 0; cut < rounds(3, 15); cut++) {
                history.send(agent, 5_000);
                for (int i = 0; i < 4; i++) {
                    sendBulk(agent, i);
                }
                agent.kill();
                Files.delete(disk.root.resolve("data/db/CURRENT"));
                mishaps.dieBefore(1 + random.nextInt(20), "* * */data*");
                cutWhenDead(agent.launch(), disk, mishaps);
                agent.start();
            }
            assertThat(history.check(agent)).as("duplicates").isZero();
        }
    }

    @Test
    void withoutSyncsTheSameCutLosesMessages() throws Exception {
        try (LoopDisk disk = new LoopDisk(96);
                AgentProcess agent = new AgentProcess(disk.storeSetting())) {
            Mishaps mishaps = new Mishaps(agent);
            History history = new History("t", 0);
            history.send(agent.start(), 100);
            mishaps.syncs(Mishaps.Syncs.DO_NOTHING);
            history.send(agent, 100);
            agent.kill();
            disk.cutPower();
            assertThat(agent.start().values("t")).hasSize(100);
            assertThatThrownBy(() -> history.check(agent)).hasMessageContaining("acknowledged messages that were lost");
        }
    }

    private static void strike(AgentProcess agent, LoopDisk disk, Mishaps mishaps, Moment moment, Random random)
            throws InterruptedException {
        boolean whileStarting = moment == Moment.RECOVERY || moment == Moment.RELEASE;
        if (whileStarting) {
            cutWhenDead(agent.kill(), disk, mishaps);
            // A start's first commits release what fell due meanwhile.
            Thread.sleep(200);
        }
        mishaps.dieBefore(1 + random.nextInt(moment.within), moment.call);
        cutWhenDead(whileStarting ? agent.launch() : agent, disk, mishaps);
    }

    private static void cutWhenDead(AgentProcess agent, LoopDisk disk, Mishaps mishaps) {
        assertThat(agent.awaitExit()).as(agent::log).isEqualTo(128 + 9);
        mishaps.dieBefore(0, "");
        disk.cutPower();
    }

    private static void awaitProgress(List<History> histories) {
        for (History history : histories) {
            int before = history.lastAcknowledged();
            eventually(() -> assertThat(history.lastAcknowledged()).isGreaterThan(before));
        }
    }

    /** Keeps flushes, compactions and trimming coming. */
    private static void sendBulk(AgentProcess agent, int seed) {
        byte[] noise = new byte[300_000];
        new Random(seed).nextBytes(noise);
        try {
            agent.client().http().post("/v1/topics/bulk", "application/octet-stream", ByteBuffer.wrap(noise));
        } catch (SluiceException e) {
            // The agent is down, and nothing depends on this message.
        }
    }

    private static Map<String, String> rows(AgentProcess agent, String table) {
        return agent.get("/v1/tables/" + table + "/keys").lines().stream()
                .collect(Collectors.toMap(row -> row.text("key"), row -> row.text("value")));
    }

    private static Map<String, String> latest(Upstream upstream, History history) {
        Map<String, String> latest = new HashMap<>();
        upstream.read(history.topic, arrival -> latest.put(arrival.key(), arrival.value()));
        return latest;
    }
}
