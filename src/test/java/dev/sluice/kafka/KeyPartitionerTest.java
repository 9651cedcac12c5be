package dev.sluice.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.message.Placement;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class KeyPartitionerTest {
    /** The partitions, of 97, that librdkafka 2.0 chose with its consistent, fnv1a and murmur2 partitioners. */
    @ParameterizedTest
    @CsvSource({
        "a,80,49,49",
        "oven-1,29,87,58",
        "oven-2,56,45,74",
        "ключ,7,38,96",
        "sensor-0042,13,64,27",
        "zzzzzzzzzzzzzzzzzz,53,96,50"
    })
    void keysLandWhereOtherClientsPutThem(String key, int crc32, int fnv1a, int murmur2) {
        byte[] bytes = key.getBytes(UTF_8);
        assertThat(KeyPartitioner.partition(Placement.Hash.CRC32, bytes, 97)).isEqualTo(crc32);
        assertThat(KeyPartitioner.partition(Placement.Hash.FNV1A, bytes, 97)).isEqualTo(fnv1a);
        assertThat(KeyPartitioner.partition(Placement.Hash.MURMUR2, bytes, 97)).isEqualTo(murmur2);
    }
}
