package dev.sluice.message;

/** Where a Kafka producer would have put a record, had it sent it upstream itself. */
public sealed interface Placement {
    /** The partition that it chose. */
    record Partition(int index) implements Placement {}

    /** The way in which it hashes keys. The order is part of the format: add at the end. */
    enum Hash implements Placement {
        /** The Java client's and kafka-python's. */
        MURMUR2,
        /** librdkafka's. */
        CRC32,
        /** sarama's. */
        FNV1A
    }
}
