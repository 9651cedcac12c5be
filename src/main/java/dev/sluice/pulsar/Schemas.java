package dev.sluice.pulsar;

import dev.sluice.config.EncryptionKeys;
import dev.sluice.forward.Parcel;
import dev.sluice.message.KeyValueEncodingType;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.Schema;
import org.apache.pulsar.client.impl.PulsarClientImpl;

/**
 * Gives a topic a KeyValue schema before its first KeyValue message, unless it has a schema. A broker refuses a
 * consumer that has a schema once a topic without one holds messages.
 */
final class Schemas {
    private final PulsarClientImpl client;
    private final String topic;
    private final EncryptionKeys encryption;
    private boolean settled;

    Schemas(PulsarClientImpl client, String topic, EncryptionKeys encryption) {
        this.encryption = encryption;
        this.client = client;
        this.topic = topic;
    }

    CompletableFuture<?> prepareFor(List<Parcel.Item> items) {
        KeyValueEncodingType encoding = settled
                ? null
                : items.stream()
                        .map(item -> item.message().getKeyValueEncodingType())
                        .filter(Objects::nonNull)
                        .findFirst()
                        .orElse(null);
        if (encoding == null) {
            return CompletableFuture.completedFuture(true);
        }
        settled = true;
        var schema = Schema.KeyValue(
                Schema.BYTES,
                Schema.BYTES,
                org.apache.pulsar.common.schema.KeyValueEncodingType.valueOf(encoding.name()));
        return client.getSchema(topic)
                .thenCompose(existing -> existing.isPresent()
                        ? CompletableFuture.completedFuture(null)
                        : Crypto.encrypting(client.newProducer(schema), encryption)
                                .topic(topic)
                                .createAsync()
                                .thenCompose(Producer::closeAsync));
    }
}
