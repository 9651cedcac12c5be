package dev.sluice.server.kafka;

import static dev.sluice.testing.Harness.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.store.state.TransactionBuffer;
import dev.sluice.testing.KafkaWire;
import dev.sluice.testing.KafkaWire.Producer;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TransactionTest {
    private static final String SETTINGS = "sluice.table.latest.topic=t\nsluice.kafka.max-transaction-size=4K\n";

    private ListenerRig rig;
    private Producer producer;

    @BeforeEach
    void beginWithOneRecord(@TempDir Path folder) throws IOException {
        rig = new ListenerRig(folder, SETTINGS);
        producer = rig.wire.init("oven\0one");
        succeed(producer.begin());
        succeed(producer.produce("t", 0, "a"));
    }

    @AfterEach
    void close() throws IOException {
        rig.close();
    }

    @Test
    void aCommitEntersWholeAndOnceAcrossRestarts() throws IOException {
        succeed(producer.produce("u", 0, "b", "c"));
        rig.reopen(SETTINGS);
        succeed(producer.produce("u", 0, "b", "c"));
        succeed(producer.produce("t", 1, "d"));
        assertThat(rig.store.topics()).isEmpty();

        long syncs = rig.store.syncCount();
        succeed(producer.end(true));
        assertThat(rig.store.syncCount()).isEqualTo(syncs + 1);
        rig.reopen(SETTINGS);
        succeed(producer.end(true));

        assertThat(rig.values("t")).containsExactly("a", "d");
        assertThat(rig.values("u")).containsExactly("b", "c");
        assertThat(rig.wire.error(producer.end(false))).isEqualTo(Errors.INVALID_TXN_STATE);
        assertThat(bufferedTransactions()).isEmpty();
    }

    @Test
    void anAbortLeavesNothingForTheNextTransaction() throws IOException {
        succeed(producer.end(false));
        assertThat(rig.wire.error(producer.produce("t", 1, "late"))).isEqualTo(Errors.INVALID_TXN_STATE);
        assertThat(rig.wire.error(producer.end(true))).isEqualTo(Errors.INVALID_TXN_STATE);

        commit(producer, 1, "b");
        assertThat(rig.values("t")).containsExactly("b");
    }

    @Test
    void aSuccessorFencesTheProducer() throws IOException {
        Producer successor = rig.wire.init(producer.transactionalId());

        for (ApiMessage request : List.of(
                producer.produce("t", 1, "x"),
                producer.begin(),
                producer.end(true),
                producer.end(false),
                KafkaWire.initRequest(producer))) {
            assertThat(rig.wire.error(request)).as("%s", request).isEqualTo(Errors.INVALID_PRODUCER_EPOCH);
        }
        commit(successor, 0, "b");
        assertThat(rig.values("t")).containsExactly("b");
    }

    @Test
    void aTransactionThatTimesOutIsAbortedAndItsProducerCanGoOn() throws IOException {
        rig.advanceClock(Duration.ofSeconds(59));
        succeed(producer.produce("t", 1, "in time"));
        rig.advanceClock(Duration.ofSeconds(1));
        assertThat(rig.wire.error(producer.end(true))).isEqualTo(Errors.INVALID_PRODUCER_EPOCH);

        succeed(producer.end(false));
        Producer renewed = rig.wire.init(producer);
        assertThat(rig.wire.init(producer)).as("a retry").isEqualTo(renewed);
        commit(renewed, 0, "b");
        assertThat(rig.values("t")).containsExactly("b");
    }

    @Test
    void theBufferOfAProducerThatNeverReturnsIsFreed() throws IOException {
        assertThat(bufferedTransactions()).containsExactly(producer.transactionalId());
        rig.advanceClock(Duration.ofMinutes(1));
        rig.reopen(SETTINGS);

        eventually(() -> assertThat(bufferedTransactions()).isEmpty());
        assertThat(rig.values("t")).isEmpty();
    }

    @Test
    void sizeAndTimeoutHaveLimits() throws IOException {
        succeed(producer.produce("t", 1, "x".repeat(3_000)));
        assertThat(rig.wire.error(producer.produce("u", 0, "x".repeat(3_000)))).isEqualTo(Errors.RECORD_LIST_TOO_LARGE);
        assertThat(rig.wire.error(KafkaWire.initRequest(producer).setTransactionTimeoutMs(900_001)))
                .isEqualTo(Errors.INVALID_TRANSACTION_TIMEOUT);
    }

    @Test
    void recordsBufferedBeforeTheFirstClusterWasConfiguredGoToIt() throws IOException {
        rig.reopen(SETTINGS + "sluice.cluster.cloud.servers=127.0.0.1:1");
        succeed(producer.end(true));

        assertThat(rig.store.topic("t").lanes()).containsOnlyKeys("cloud");
        assertThat(rig.values("t")).containsExactly("a");
    }

    private void commit(Producer by, int sequence, String value) throws IOException {
        succeed(by.begin());
        succeed(by.produce("t", sequence, value));
        succeed(by.end(true));
    }

    private void succeed(ApiMessage request) throws IOException {
        assertThat(rig.wire.error(request)).isEqualTo(Errors.NONE);
    }

    private List<String> bufferedTransactions() {
        return rig.store.commit(TransactionBuffer::transactionalIds).join();
    }
}
