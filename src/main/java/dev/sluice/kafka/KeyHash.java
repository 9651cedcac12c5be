package dev.sluice.kafka;

import dev.sluice.message.Placement;
import java.util.zip.CRC32;
import org.apache.kafka.common.utils.Utils;

/** The ways in which Kafka's clients choose a key's partition. */
enum KeyHash {
    /** The Java client's and kafka-python's. */
    MURMUR2,
    /** librdkafka's, for which an empty key is no key. */
    CRC32,
    /** sarama's. */
    FNV1A;

    static KeyHash of(Placement.Hash hash) {
        return switch (hash) {
            case MURMUR2 -> MURMUR2;
            case CRC32 -> CRC32;
            case FNV1A -> FNV1A;
        };
    }

    boolean routes(byte[] key) {
        return this != CRC32 || key.length > 0;
    }

    int partition(byte[] key, int partitions) {
        return switch (this) {
            case MURMUR2 -> Utils.toPositive(Utils.murmur2(key)) % partitions;
            case CRC32 -> (int) (crc32(key) % partitions);
            case FNV1A -> Math.abs(fnv1a(key) % partitions);
        };
    }

    private static long crc32(byte[] key) {
        CRC32 crc = new CRC32();
        crc.update(key);
        return crc.getValue();
    }

    private static int fnv1a(byte[] key) {
        int hash = 0x811C9DC5;
        for (byte next : key) {
            hash = (hash ^ (next & 0xFF)) * 0x01000193;
        }
        return hash;
    }
}
