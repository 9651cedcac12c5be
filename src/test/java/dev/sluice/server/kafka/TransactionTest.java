package dev.sluice.server.kafka;

import static dev.sluice.testing.Harness.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.runtime.MemoryPool;
import dev.sluice.store.StoreFixture;
import dev.sluice.store.state.TransactionBuffer;
import dev.sluice.testing.KafkaWire;
import dev.sluice.testing.KafkaWire.Producer;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.stream.IntStream;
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
        assertThat(rig.store.topics()).allMatch(topic -> topic.end() == 0);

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

    @Test
    void openTransactionsCountTowardsTheirTopicsSizeAlsoAfterARestart() throws IOException {
        String limited = SETTINGS + "sluice.topic.u.max-size=5K\n";
        rig.reopen(limited);
        succeed(producer.produce("u", 0, "x".repeat(3_000)));
        Producer second = rig.wire.init("second");
        succeed(second.begin());
        assertThat(rig.wire.error(second.produce("u", 0, "y".repeat(3_000)))).isEqualTo(Errors.NOT_ENOUGH_REPLICAS);
        rig.reopen(limited);
        assertThat(rig.wire.error(second.produce("u", 0, "y".repeat(3_000)))).isEqualTo(Errors.NOT_ENOUGH_REPLICAS);

        succeed(producer.end(false));
        assertThat(rig.store.topic("u").bytes()).isZero();
        succeed(second.produce("u", 0, "y".repeat(3_000)));
        succeed(second.end(true));
        assertThat(rig.store.topic("u").bytes())
                .isPositive()
                .isEqualTo(rig.store.topic("u").logBytes());
    }

    @Test
    void aTransactionCannotPassTheLimitOnTheNumberOfTopics() throws IOException {
        rig.store
                .update(commit ->
                        IntStream.range(2, 20_000).forEach(i -> commit.append("topic-" + i, StoreFixture.chunk("m"))))
                .join();

        succeed(producer.produce("last", 0, "b"));
        assertThat(rig.wire.error(producer.produce("one-more", 0, "c"))).isEqualTo(Errors.POLICY_VIOLATION);
        succeed(producer.end(true));
        assertThat(rig.store.topics()).hasSize(20_000);
    }

    @Test
    void aLargeCommitWaitsForMemory() throws Exception {
        rig.reopen("");
        for (int sequence = 1; sequence <= 5; sequence++) {
            succeed(producer.produce("t", sequence, "x".repeat(500_000)));
        }
        MemoryPool pool = rig.store.memory().large();
        MemoryPool.Reservation taken = pool.charge(pool.capacity());
        FutureTask<Errors> commit = new FutureTask<>(() -> rig.wire.error(producer.end(true)));
        new Thread(commit).start();

        eventually(() -> assertThat(pool.hasWaiters()).isTrue());
        assertThat(rig.store.end("t")).isZero();
        taken.close();
        assertThat(commit.get()).isEqualTo(Errors.NONE);
        assertThat(rig.store.end("t")).isEqualTo(6);
        assertThat(pool.usedBytes()).isZero();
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
