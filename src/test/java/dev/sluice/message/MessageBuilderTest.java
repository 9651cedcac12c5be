package dev.sluice.message;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.message.internal.RandomMessages;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import org.apache.pulsar.client.api.Schema;
import org.junit.jupiter.api.Test;

class MessageBuilderTest {
    @Test
    void aBuiltMessageDoesNotChange() {
        byte[] bytes = {1, 2};
        MessageBuilder builder = Message.builder().value(bytes).keyBytes(bytes).property("a", "1");
        Message message = builder.build();
        bytes[0] = 9;
        message.getData()[1] = 9;
        message.getKeyBytes()[1] = 9;
        builder.property("a", "2").property("b", "3");

        assertThat(message.getData()).containsExactly(1, 2);
        assertThat(message.getKeyBytes()).containsExactly(1, 2);
        assertThat(message.getProperties()).isEqualTo(Map.of("a", "1"));
        assertThat(builder.build().getProperties()).isEqualTo(Map.of("a", "2", "b", "3"));
    }

    @Test
    void theCallersBufferIsNotCopied() {
        for (ByteBuffer buffer : List.of(ByteBuffer.allocate(4), ByteBuffer.allocateDirect(4))) {
            Message message = Message.builder()
                    .allocatedValue(buffer.position(1).limit(3))
                    .build();
            buffer.put((byte) 7);
            assertThat(message.getData()).containsExactly(7, 0);
        }
    }

    @Test
    void resetClearsEveryField() {
        for (int seed = 0; seed < 50; seed++) {
            Message cleared = RandomMessages.next(new Random(seed), false).toBuilder()
                    .reset()
                    .build();
            assertThat(RandomMessages.fields(cleared))
                    .isEqualTo(RandomMessages.fields(Message.builder().build()));
        }
    }

    @Test
    void aKeyValueIsEncodedAsPulsarDoes() {
        for (KeyValue pair : List.of(KeyValue.of("k", "value"), KeyValue.of(null, ""), KeyValue.of("", null))) {
            assertThat(Message.builder().value(pair).build().getData())
                    .isEqualTo(org.apache.pulsar.common.schema.KeyValue.encode(
                            pair.getKey(), Schema.BYTES, pair.getValue(), Schema.BYTES));
            for (KeyValueEncodingType encoding : KeyValueEncodingType.values()) {
                assertThat(Message.builder().value(pair, encoding).build().getKeyValue())
                        .isEqualTo(pair);
            }
        }
        Message separated = Message.builder()
                .value(KeyValue.of("k", "v"), KeyValueEncodingType.SEPARATED)
                .build();
        assertThat(List.of(separated.getKey(), separated.getText())).containsExactly("aw==", "v");
    }

    @Test
    void aDelayIsNeverRoundedDown() {
        assertThat(Message.builder()
                        .deliverAfter(1_001, TimeUnit.MICROSECONDS)
                        .build()
                        .getDeliverAfterMillis())
                .isEqualTo(2);
        assertThat(Message.builder().deliverAfter(Duration.ofHours(1)).build().getDeliverAfterMillis())
                .isEqualTo(3_600_000);
    }

    @Test
    void contradictionsAndBadValuesAreRefused() {
        assertThatThrownBy(() -> Message.builder()
                        .disableReplication()
                        .replicationClusters(List.of("a"))
                        .build())
                .hasMessageContaining("contradicts disableReplication");
        assertThatThrownBy(() -> Message.builder()
                        .deliverAt(1)
                        .deliverAfter(Duration.ZERO)
                        .build())
                .hasMessageContaining("contradicts deliverAfter");
        assertThatThrownBy(() -> Message.builder()
                        .key("a")
                        .value(KeyValue.of("b", "v"), KeyValueEncodingType.SEPARATED)
                        .build())
                .hasMessageContaining("give only one");
        assertThatThrownBy(() -> Message.builder().replicationClusters(List.of("a b")))
                .hasMessageStartingWith("clusters: 'a b' is not a name");
        assertThatThrownBy(() -> Message.builder().sequenceId(-1)).hasMessageContaining("negative");
        assertThatThrownBy(() -> Message.builder().property("sluice-id", "forged"))
                .hasMessageContaining("sluice-");
    }
}
