package dev.sluice.kafka;

import dev.sluice.message.Placement;
import java.util.zip.CRC32;
import org.apache.kafka.common.utils.Utils;

/** The hash functions with which Kafka's clients map a key to a partition. */
public final class KeyPartitioner {
    private KeyPartitioner() {}

    /** Returns whether the key determines the partition. librdkafka treats an empty key as no key. */
    public static boolean routes(Placement.Hash hash, byte[] key) {
        return hash != Placement.Hash.CRC32 || key.length > 0;
    }

    public static int partition(Placement.Hash hash, byte[] key, int partitions) {
        return switch (hash) {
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
