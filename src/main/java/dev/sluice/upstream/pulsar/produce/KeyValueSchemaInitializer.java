package dev.sluice.upstream.pulsar.produce;

import dev.sluice.config.EncryptionKeys;
import dev.sluice.message.KeyValueEncodingType;
import dev.sluice.upstream.OutboundBatch;
import dev.sluice.upstream.pulsar.client.JdkMessageCrypto;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.Schema;
import org.apache.pulsar.client.impl.PulsarClientImpl;

/**
 * Registers a KeyValue schema before a topic's first KeyValue message, unless the topic has a schema. Once a topic
 * without a schema holds messages, the broker refuses consumers that have a schema.
 */
final class KeyValueSchemaInitializer {
    private final PulsarClientImpl client;
    private final String topic;
    private final EncryptionKeys encryption;
    private boolean initialized;

    KeyValueSchemaInitializer(PulsarClientImpl client, String topic, EncryptionKeys encryption) {
        this.encryption = encryption;
        this.client = client;
        this.topic = topic;
    }

    CompletableFuture<?> prepareFor(List<OutboundBatch.Item> items) {
        KeyValueEncodingType encoding = initialized
                ? null
                : items.stream()
                        .map(item -> item.message().getKeyValueEncodingType())
                        .filter(Objects::nonNull)
                        .findFirst()
                        .orElse(null);
        if (encoding == null) {
            return CompletableFuture.completedFuture(true);
        }
        initialized = true;
        var schema = Schema.KeyValue(
                Schema.BYTES,
                Schema.BYTES,
                org.apache.pulsar.common.schema.KeyValueEncodingType.valueOf(encoding.name()));
        return client.getSchema(topic)
                .thenCompose(existing -> existing.isPresent()
                        ? CompletableFuture.completedFuture(null)
                        : JdkMessageCrypto.encrypting(client.newProducer(schema), encryption)
                                .topic(topic)
                                .createAsync()
                                .thenCompose(Producer::closeAsync));
    }
}
