package dev.sluice.server.kafka.produce;

import dev.sluice.message.Placement;

/** Infers from a client's names which hash its default partitioner applies to keys. */
final class ClientKeyHash {
    private ClientKeyHash() {}

    /** A client that is too old to send its software name may still use its default client id. */
    static Placement.Hash of(String software, String clientId) {
        String name = software.isEmpty() ? clientId : software;
        if (name.contains("rdkafka") || name.startsWith("confluent-kafka") || name.startsWith("ruby-kafka")) {
            return Placement.Hash.CRC32;
        }
        return name.startsWith("sarama") ? Placement.Hash.FNV1A : Placement.Hash.MURMUR2;
    }
}
