package dev.sluice.blackbox;

import static dev.sluice.testing.Harness.eventually;
import static dev.sluice.testing.Harness.printFigure;
import static dev.sluice.testing.Harness.rounds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.client.SluiceException;
import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.BackgroundSenders;
import dev.sluice.testing.FaultInjector;
import dev.sluice.testing.History;
import dev.sluice.testing.KafkaBroker;
import dev.sluice.testing.LoopDisk;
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
    /**
     * When the power fails: just before a random one of the next {@code within} system calls that match {@code call}.
     */
    private enum CutPoint {
        INTAKE("sync sluice-writer *.log", 40),
        FLUSH("sync rocksdb:high *", 6),
        RELEASE("sync sluice-writer *.log", 3),
        COMPACTION("sync rocksdb:low *", 3),
        TRIMMING("unlink * *.blob", 3),
        RECOVERY("* * */data/*", 12);

        final String call;
        final int within;

        CutPoint(String call, int within) {
            this.call = call;
            this.within = within;
        }
    }

    @Test
    void powerCutsLoseNoAcknowledgedMessageAndNeedNoManualRecovery() throws Exception {
        Upstream kafka = KafkaBroker.shared();
        History http = new History(kafka.newTopic(2), Integer.MAX_VALUE);
        History library = new History(kafka.newTopic(2), 100);
        History wire = new History(kafka.newTopic(2), 100);
        History delayed = new History(kafka.newTopic(1), 0);
        long seed = Long.getLong("seed", 1);
        Random random = new Random(seed);
        int cuts = rounds(CutPoint.values().length, 200);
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
            FaultInjector faults = new FaultInjector(agent);
            agent.start();
            try (BackgroundSenders senders = new BackgroundSenders(agent, Duration.ofMillis(20))) {
                senders.http(http, "");
                senders.http(delayed, "?deliverAfter=200ms");
                senders.library(library);
                senders.kafka(wire);
                senders.repeat(count -> sendBulk(agent, count));
                for (int cut = 0; cut < cuts; cut++) {
                    awaitProgress(List.of(http, library, wire, delayed));
                    cutPowerAt(agent, disk, faults, CutPoint.values()[cut % CutPoint.values().length], random);
                    agent.start();
                }
            }
            eventually(() -> assertThat(agent.status().number("delayed")).isZero());
            long delivered = agent.awaitDrained("cloud").number("delivered");
            int duplicates = Stream.of(http, library, wire, delayed)
                    .mapToInt(history -> history.check(kafka))
                    .sum();
            assertThat(rows(agent, "all")).isEqualTo(latest(kafka, http));
            assertThat(rows(agent, "latest")).isEqualTo(latest(kafka, library));
            assertThat(agent.status().object("store").list("damage")).isEmpty();
            printFigure("%d power cuts (seed %d): %d messages delivered, none lost, %d duplicates"
                    .formatted(cuts, seed, delivered, duplicates));
        }
    }

    @Test
    void anInterruptedRepairIsFinishedAtTheNextStart() throws Exception {
        History history = new History("t", 0);
        Random random = new Random(1);
        try (LoopDisk disk = new LoopDisk(96);
                AgentProcess agent = new AgentProcess(disk.storeSetting(), "sluice.store.max-size=48M")) {
            FaultInjector faults = new FaultInjector(agent);
            agent.start();
            // Nothing drains here, and a few more rounds would fill the store.
            for (int cut = 0; cut < rounds(3, 15); cut++) {
                history.send(agent, 5_000);
                for (int i = 0; i < 4; i++) {
                    sendBulk(agent, i);
                }
                agent.kill();
                Files.delete(disk.root.resolve("data/db/CURRENT"));
                faults.killBefore(1 + random.nextInt(20), "* * */data*");
                cutPowerAfterExit(agent.launch(), disk, faults);
                agent.start();
            }
            assertThat(history.check(agent)).as("duplicates").isZero();
        }
    }

    @Test
    void withoutSyncsTheSameCutLosesMessages() throws Exception {
        try (LoopDisk disk = new LoopDisk(96);
                AgentProcess agent = new AgentProcess(disk.storeSetting())) {
            FaultInjector faults = new FaultInjector(agent);
            History history = new History("t", 0);
            history.send(agent.start(), 100);
            faults.setSyncMode(FaultInjector.SyncMode.DO_NOTHING);
            history.send(agent, 100);
            agent.kill();
            disk.cutPower();
            assertThat(agent.start().values("t")).hasSize(100);
            assertThatThrownBy(() -> history.check(agent)).hasMessageContaining("acknowledged messages that were lost");
        }
    }

    private static void cutPowerAt(
            AgentProcess agent, LoopDisk disk, FaultInjector faults, CutPoint cutPoint, Random random)
            throws InterruptedException {
        boolean whileStarting = cutPoint == CutPoint.RECOVERY || cutPoint == CutPoint.RELEASE;
        if (whileStarting) {
            cutPowerAfterExit(agent.kill(), disk, faults);
            // Lets delayed messages become due, so that the first commits of the next start release them.
            Thread.sleep(200);
        }
        faults.killBefore(1 + random.nextInt(cutPoint.within), cutPoint.call);
        cutPowerAfterExit(whileStarting ? agent.launch() : agent, disk, faults);
    }

    private static void cutPowerAfterExit(AgentProcess agent, LoopDisk disk, FaultInjector faults) {
        assertThat(agent.awaitExit()).as(agent::log).isEqualTo(128 + 9);
        faults.killBefore(0, "");
        disk.cutPower();
    }

    private static void awaitProgress(List<History> histories) {
        for (History history : histories) {
            int before = history.lastAcknowledged();
            eventually(() -> assertThat(history.lastAcknowledged()).isGreaterThan(before));
        }
    }

    /** Writes enough data to cause a steady series of flushes, compactions and trimming. */
    private static void sendBulk(AgentProcess agent, int seed) {
        byte[] noise = new byte[300_000];
        new Random(seed).nextBytes(noise);
        try {
            agent.client().post("/v1/topics/bulk", "application/octet-stream", ByteBuffer.wrap(noise));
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
