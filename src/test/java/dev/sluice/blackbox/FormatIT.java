package dev.sluice.blackbox;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.message.internal.Json;
import dev.sluice.store.disk.DiskFiles;
import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.Expensive;
import dev.sluice.testing.FaultInjector;
import dev.sluice.testing.Harness;
import dev.sluice.testing.KafkaBroker;
import dev.sluice.testing.LoopDisk;
import dev.sluice.testing.Ports;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Upgrades copies of the sample store of format 1 under faults. */
@Expensive
class FormatIT {
    private static final Path SAMPLE = Path.of("src/test/resources/format-1");

    @Test
    void theUpgradeSurvivesACrashBeforeAnyOfItsSyncs() throws IOException {
        try (AgentProcess agent = new AgentProcess(
                "sluice.cluster.a.servers=127.0.0.1:" + Ports.take(1), "sluice.table.latest.topic=t")) {
            FaultInjector faults = new FaultInjector(agent);
            Path store = agent.folder.resolve("data");
            List<Path> sampleFiles = names(SAMPLE.resolve("db"));
            for (int nth = 1; ; nth += Harness.rounds(3, 1)) {
                replaceWithSample(store);
                faults.killBefore(nth, "sync * *");
                if (agent.tryToStart()) {
                    assertThat(nth).as("the syncs of an upgrade").isGreaterThan(5);
                    return;
                }
                if (Files.readString(store.resolve("FORMAT")).startsWith("1")) {
                    assertThat(names(store.resolve("db")))
                            .as("the files at sync %d", nth)
                            .isEqualTo(sampleFiles);
                }

                faults.killBefore(0, "");
                assertThat(agent.start().values("t")).as("after sync %d", nth).contains("unbound", "reading 1999");
                Json topic = agent.get("/v1/topics/t").json();
                assertThat(topic.number("stored") + topic.number("delayed")).isEqualTo(2_006);
                assertThat(agent.get("/v1/tables/latest/keys/k").text()).isEqualTo("keyed");
                assertThat(agent.cluster("a").number("pending")
                                + agent.cluster("a").number("delayed"))
                        .isEqualTo(2_002);
                assertThat(agent.status().object("store").list("damage")).isEmpty();
                assertThat(store.resolve("FORMAT")).hasContent("2\n2\n");
                agent.kill();
            }
        }
    }

    /** Keeps the native libraries and the reserve, if an agent has left those in the store. */
    private static void replaceWithSample(Path store) throws IOException {
        DiskFiles.delete(Files.createDirectories(store).resolve("db"));
        Harness.copy(SAMPLE.resolve("db"), store.resolve("db"));
        Files.write(store.resolve("FORMAT"), Files.readAllBytes(SAMPLE.resolve("FORMAT")));
    }

    private static List<Path> names(Path folder) throws IOException {
        return Harness.files(folder, ".*").stream().map(Path::getFileName).toList();
    }

    @Test
    void aStoreOnAFullDiskIsUpgradedAndDrains() throws IOException {
        KafkaBroker kafka = KafkaBroker.shared();
        String prefix = Harness.unique("upgraded") + "-";
        kafka.createTopic(prefix + "t", 1);
        try (LoopDisk disk = new LoopDisk(48);
                AgentProcess agent = AgentProcess.with(
                        kafka.cluster("a", "topic-template=" + prefix + "{topic}"), List.of(disk.storeSetting()))) {
            // The sample has neither the libraries nor the reserve that an agent leaves in its store.
            Path store = disk.root.resolve("data");
            agent.kill();
            replaceWithSample(store);
            disk.fill();

            long delivered = agent.start().awaitDrained("a").number("delivered");

            assertThat(kafka.values(prefix + "t")).hasSize((int) delivered - 1).contains("reading 0", "reading 1999");
            assertThat(store.resolve("FORMAT")).hasContent("2\n2\n");
        }
    }
}
