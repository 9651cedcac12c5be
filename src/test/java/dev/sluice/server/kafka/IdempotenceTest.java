package dev.sluice.server.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.KafkaWire.Producer;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import java.util.Random;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class IdempotenceTest {
    private ListenerRig rig;
    private Producer producer;

    @BeforeEach
    void open(@TempDir Path folder) throws IOException {
        rig = new ListenerRig(folder, "sluice.store.max-size=4M");
        producer = rig.wire.init((String) null);
    }

    @AfterEach
    void close() throws IOException {
        rig.close();
    }

    @Test
    void theLastFiveBatchesAreRecognisedAfterARestart() throws IOException {
        for (int i = 0; i < 6; i++) {
            rig.wire.offset(producer.produce("t", 2 * i, "a" + i, "b" + i));
        }
        rig.reopen("");

        for (int i = 1; i < 6; i++) {
            assertThat(rig.wire.offset(producer.produce("t", 2 * i, "a" + i, "b" + i)))
                    .isEqualTo(2L * i);
        }
        assertThat(rig.wire.error(producer.produce("t", 0, "a0", "b0"))).isEqualTo(Errors.OUT_OF_ORDER_SEQUENCE_NUMBER);
        assertThat(rig.values("t")).hasSize(12);
        assertThat(rig.wire.init((String) null).id()).isNotNegative().isNotEqualTo(producer.id());
    }

    @Test
    void gapsAndOldEpochsAreRefused() throws IOException {
        assertThat(rig.wire.error(producer.produce("t", 1, "x"))).isEqualTo(Errors.OUT_OF_ORDER_SEQUENCE_NUMBER);
        rig.wire.offset(producer.produce("t", 0, "a"));
        assertThat(rig.wire.error(producer.produce("t", 2, "x"))).isEqualTo(Errors.OUT_OF_ORDER_SEQUENCE_NUMBER);

        Producer later = producer.withEpoch(1);
        assertThat(rig.wire.error(later.produce("t", 1, "x"))).isEqualTo(Errors.OUT_OF_ORDER_SEQUENCE_NUMBER);
        rig.wire.offset(later.produce("t", 0, "b"));
        assertThat(rig.wire.error(producer.produce("t", 1, "x"))).isEqualTo(Errors.INVALID_PRODUCER_EPOCH);
        assertThat(rig.values("t")).containsExactly("a", "b");
    }

    @Test
    void aForgottenProducerGoesOnFromWhereItIsEvenPastTheLargestSequence() throws IOException {
        rig.wire.offset(producer.produce("t", 0, "a"));
        ProduceRequestData far = producer.produce("t", Integer.MAX_VALUE, "b", "c");
        rig.advanceClock(Duration.ofHours(23));
        assertThat(rig.wire.error(far)).isEqualTo(Errors.OUT_OF_ORDER_SEQUENCE_NUMBER);

        rig.advanceClock(Duration.ofHours(2));
        rig.wire.offset(far);
        rig.wire.offset(producer.produce("t", 1, "d"));
        assertThat(rig.values("t")).containsExactly("a", "b", "c", "d");
    }

    @Test
    void aFullStoreIsRetriableAndNothingOvertakesTheRefusedBatch() throws IOException {
        rig.wire.offset(producer.produce("t", 0, noise(2_500_000)));
        Producer forgotten = new Producer(null, 7, (short) 0);

        assertThat(rig.wire.error(forgotten.produce("t", 40, noise(2_500_000))).exception())
                .isInstanceOf(RetriableException.class);
        assertThat(rig.wire.error(forgotten.produce("t", 41, "small"))).isEqualTo(Errors.OUT_OF_ORDER_SEQUENCE_NUMBER);
        assertThat(rig.wire.offset(producer.produce("t", 0, noise(2_500_000))))
                .as("a retry needs no room")
                .isZero();
        assertThat(rig.store.end("t")).isEqualTo(1);
    }

    static String noise(int length) {
        byte[] bytes = new byte[length * 3 / 4];
        new Random(length).nextBytes(bytes);
        return Base64.getEncoder().encodeToString(bytes);
    }
}
