package dev.sluice.upstream.pulsar;

import dev.sluice.config.ClusterSettings;
import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.EncodingBuffers;
import dev.sluice.upstream.StatusPublisher;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.pulsar.client.ClusterClient;
import dev.sluice.upstream.pulsar.client.Entry;
import dev.sluice.upstream.pulsar.client.EntryEncoder;
import dev.sluice.upstream.pulsar.client.ProducerHandle;
import dev.sluice.upstream.pulsar.client.PulsarErrors;
import java.util.concurrent.ExecutionException;
import org.apache.pulsar.client.impl.JavaStringHash;
import org.apache.pulsar.common.api.proto.MessageMetadata;
import org.jspecify.annotations.Nullable;

/**
 * Publishes status reports. The broker assigns a new producer name each time, so that de-duplication cannot drop
 * reports because of an old sequence id.
 */
final class PulsarStatusPublisher implements StatusPublisher {
    private final ClusterContext context;
    private final EntryEncoder encoder;
    private final ClusterClient client;
    private @Nullable ProducerHandle producer;
    private long sequenceId;

    PulsarStatusPublisher(ClusterContext context) {
        this.context = context;
        this.encoder = new EntryEncoder(context.settings());
        this.client = ClusterClient.forRequests(context.settings(), context.traffic());
    }

    @Override
    public void publish(byte[] report) throws InterruptedException {
        try {
            ProducerHandle open = openProducer();
            ProducerHandle.Opened opened = client.await(open.opened());
            Entry entry = encode(report, opened.name());
            ProducerHandle.Answer answer = entry.bytes() > opened.maxEntryBytes()
                    ? ProducerHandle.Answer.TOO_LARGE
                    : client.call(() -> open.send(entry));
            if (answer == ProducerHandle.Answer.TOO_LARGE) {
                throw new UpstreamException(UpstreamException.Scope.TOPIC, "the report is too large for the topic");
            }
            if (answer != ProducerHandle.Answer.STORED) {
                throw new UpstreamException(
                        UpstreamException.Scope.TOPIC_UNAVAILABLE, "the broker did not store the report");
            }
        } catch (ExecutionException e) {
            throw PulsarErrors.translate(e);
        }
    }

    /** A producer may be lost between two reports, which is no reason to fail the second. */
    private ProducerHandle openProducer() throws InterruptedException, ExecutionException {
        if (producer != null && !producer.lost().isDone()) {
            return producer;
        }

        String topic = context.settings().upstreamTopic(ClusterSettings.STATUS);
        producer = client.call(() -> client.partitionCount(topic).thenApply(partitions -> {
            int partition = JavaStringHash.getInstance().makeHash(context.agentName()) % Math.max(1, partitions);
            return client.openProducer(ClusterClient.partitionName(topic, partitions, partition), null);
        }));
        return producer;
    }

    private Entry encode(byte[] report, String producerName) throws InterruptedException {
        MessageMetadata metadata = new MessageMetadata()
                .setProducerName(producerName)
                .setSequenceId(sequenceId++)
                .setPublishTime(context.now().wall())
                .setPartitionKey(context.agentName());
        try (EncodingBuffers buffers = EncodingBuffers.acquire()) {
            buffers.batch().raw(report);
            return encoder.encode(metadata, buffers);
        }
    }

    @Override
    public void close() {
        client.close();
    }
}
