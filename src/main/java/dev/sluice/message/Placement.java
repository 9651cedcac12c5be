package dev.sluice.message;

/**
 * How a record's partition is chosen: as its Kafka producer would have chosen it, had it sent the record upstream
 * itself.
 */
public sealed interface Placement {
    /** The partition that the producer chose. */
    record Partition(int index) implements Placement {}

    /**
     * The hash that the producer applies to keys. The order of the constants is part of the format, so add new ones at
     * the end.
     */
    enum Hash implements Placement {
        /** The Java client's and kafka-python's. */
        MURMUR2,
        /** librdkafka's. */
        CRC32,
        /** sarama's. */
        FNV1A
    }
}
