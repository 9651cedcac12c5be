package dev.sluice.server.kafka.produce;

import dev.sluice.message.Placement;

/** Infers from a client's names which hash its default partitioner applies to keys. */
final class ClientKeyHash {
    private ClientKeyHash() {}

    /** A client that is too old to send its software name may still use its default client id. */
    static Placement.Hash of(String software, String clientId) {
        String name = software.isEmpty() ? clientId : software;
        // This client is built on librdkafka, but selects murmur2 in its KafkaJS mode, to which programs migrate. It
        // sends the same name in its other modes.
        if (name.equals("confluent-kafka-javascript")) {
            return Placement.Hash.MURMUR2;
        }
        if (name.contains("rdkafka") || name.startsWith("confluent-kafka") || name.startsWith("ruby-kafka")) {
            return Placement.Hash.CRC32;
        }
        // Telegraf is built on sarama, and replaces its client id.
        return name.startsWith("sarama") || name.equals("Telegraf") ? Placement.Hash.FNV1A : Placement.Hash.MURMUR2;
    }
}
