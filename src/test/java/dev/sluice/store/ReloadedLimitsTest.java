package dev.sluice.store;

import static dev.sluice.store.StoreFixture.TOPIC;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.message.Message;
import dev.sluice.store.disk.StoreFullException;
import dev.sluice.store.log.LaneCounter;
import dev.sluice.testing.Harness;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Limits that a reload changes, or that a pattern sets. */
class ReloadedLimitsTest {
    private static final String CLUSTER = "sluice.cluster.a.servers=a:1\n";

    @TempDir
    Path folder;

    private final Random random = new Random(1);

    private void send(StoreFixture agent, int count) {
        for (int i = 0; i < count; i++) {
            byte[] value = new byte[64 << 10];
            random.nextBytes(value);
            agent.send(Message.builder().value(value));
        }
    }

    @Test
    void aLoweredQuotaRefusesSendersAndDiscardsNothingAndARaisedOneLetsThemIn() throws IOException {
        try (StoreFixture agent = new StoreFixture(folder, CLUSTER)) {
            send(agent, 40);

            agent.reload(CLUSTER + "sluice.store.max-size=2M");
            agent.saveTablesAndTrim();
            assertThatThrownBy(() -> send(agent, 1)).isInstanceOf(StoreFullException.class);
            assertThat(agent.lane("a").pending()).isEqualTo(40);
            List<Path> options = Harness.files(folder, "OPTIONS-\\d+");
            assertThat(Files.readString(options.get(options.size() - 1)))
                    .contains("blob_file_size=65536", "max_total_wal_size=131072");

            agent.reload(CLUSTER + "sluice.store.max-size=100M");
            send(agent, 1);
        }
    }

    @Test
    void aPatternLimitsATopicThatIsNotNamed() {
        try (StoreFixture agent = new StoreFixture(folder, CLUSTER)) {
            send(agent, 16);

            agent.reload(CLUSTER + "sluice.topic.*.max-size=512K\nsluice.topic.*.when-full=drop-oldest");
            agent.saveTablesAndTrim();

            assertThat(agent.store.topic(TOPIC).bytes()).isBetween(256L << 10, 512L << 10);
            assertThat(agent.lane("a").count(LaneCounter.DROPPED))
                    .isEqualTo(16 - agent.lane("a").pending());
        }
    }

    @Test
    void aShortenedRetentionAppliesToWhatIsRetained() {
        try (StoreFixture agent = new StoreFixture(folder, CLUSTER + "sluice.topic.*.retention=1d")) {
            send(agent, 2);
            agent.deliver("a");
            agent.advanceTime(5_000);
            agent.saveTablesAndTrim();
            assertThat(agent.store.topic(TOPIC).stored()).isEqualTo(2);

            agent.reload(CLUSTER + "sluice.topic.*.retention=1s");
            agent.saveTablesAndTrim();

            assertThat(agent.store.topic(TOPIC).stored()).isZero();
        }
    }
}
