package dev.sluice.kafka.listener;

import dev.sluice.message.Placement;

/** Tells from a client's names how it would have chosen a key's partition. */
final class ClientHashes {
    private ClientHashes() {}

    /** A client that is too old to name its software may still have its default client id. */
    static Placement.Hash of(String software, String clientId) {
        String name = software.isEmpty() ? clientId : software;
        if (name.contains("rdkafka") || name.startsWith("confluent-kafka") || name.startsWith("ruby-kafka")) {
            return Placement.Hash.CRC32;
        }
        return name.startsWith("sarama") ? Placement.Hash.FNV1A : Placement.Hash.MURMUR2;
    }
}
