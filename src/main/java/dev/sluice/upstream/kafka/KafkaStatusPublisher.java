package dev.sluice.upstream.kafka;

import dev.sluice.config.ClusterSettings;
import dev.sluice.kafka.KeyPartitioner;
import dev.sluice.message.Placement;
import dev.sluice.message.internal.text.SluiceHeaders;
import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.StatusPublisher;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.kafka.client.CompressionFallback;
import dev.sluice.upstream.kafka.client.KafkaClientConfig;
import dev.sluice.upstream.kafka.client.KafkaErrors;
import dev.sluice.upstream.kafka.metadata.Retries;
import dev.sluice.upstream.kafka.metadata.TopicLeaders;
import dev.sluice.upstream.kafka.network.BlockingClient;
import dev.sluice.upstream.kafka.network.Transport;
import dev.sluice.upstream.kafka.network.Transport.Outcome;
import java.util.List;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceRequestData.PartitionProduceData;
import org.apache.kafka.common.message.ProduceRequestData.TopicProduceData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.CompressionType;
import org.apache.kafka.common.record.MemoryRecords;
import org.apache.kafka.common.record.SimpleRecord;
import org.apache.kafka.common.requests.ProduceRequest;
import org.apache.kafka.common.requests.ProduceResponse;
import org.jspecify.annotations.Nullable;

/** Publishes each status report as a batch of one record, without idempotence and outside any transaction. */
final class KafkaStatusPublisher implements StatusPublisher {
    private static final short FIRST_VERSION_WITH_ZSTD = 7;
    private static final short LAST_VERSION_WITH_TOPIC_NAMES = 12;

    /** Long enough for a leader to move. Every further attempt would send the whole report again. */
    private static final long RETRY_MILLIS = 700;

    private final ClusterContext context;
    private final ClusterSettings cluster;
    private final CompressionFallback compression;
    private final BlockingClient client;
    private final String topic;
    private final byte[] key;

    private @Nullable TopicLeaders leaders;
    private long leadersFoundAt;

    KafkaStatusPublisher(ClusterContext context, CompressionFallback compression) {
        this.context = context;
        this.cluster = context.settings();
        this.compression = compression;
        this.client = new BlockingClient(cluster, context.agentName(), context.traffic());
        this.topic = cluster.upstreamTopic(ClusterSettings.STATUS);
        this.key = SluiceHeaders.bytes(context.agentName());
    }

    @Override
    public void publish(byte[] report) throws InterruptedException {
        new Retries(RETRY_MILLIS).whileUnavailable(() -> {
            try {
                send(report, currentLeaders());
            } catch (UpstreamException e) {
                leaders = null;
                throw e;
            }
        });
    }

    private TopicLeaders currentLeaders() throws InterruptedException {
        if (leaders == null
                || context.now().elapsed() - leadersFoundAt >= KafkaClientConfig.metadataMaxAgeMillis(cluster)) {
            leaders = TopicLeaders.findOrCreate(client, topic);
            leadersFoundAt = context.now().elapsed();
        }
        return leaders;
    }

    private void send(byte[] report, TopicLeaders known) throws InterruptedException {
        int partition = KeyPartitioner.partition(Placement.Hash.MURMUR2, key, known.partitions());
        CompressionType codec = compression.codec();
        MemoryRecords batch = MemoryRecords.withRecords(
                codec == CompressionType.ZSTD
                        ? Compression.zstd().level(1).build()
                        : Compression.of(codec).build(),
                new SimpleRecord(context.now().wall(), key, report));
        Errors error = errorOf(
                client.await(client.submit(
                        known.leader(partition).broker(), request(partition, batch, codec), batch.sizeInBytes())),
                codec);
        boolean codecRefused =
                error == Errors.UNSUPPORTED_COMPRESSION_TYPE || error == Errors.UNSUPPORTED_FOR_MESSAGE_FORMAT;
        if (codecRefused && compression.stepDown(codec)) {
            send(report, known);
        } else if (error != Errors.NONE) {
            throw KafkaErrors.ofPartition(partition, error);
        }
    }

    private ProduceRequest.Builder request(int partition, MemoryRecords batch, CompressionType codec) {
        ProduceRequestData request = new ProduceRequestData()
                .setAcks(cluster.acks().equals("all") ? -1 : Short.parseShort(cluster.acks()))
                // A broker that waits for its replicas should say so before the agent takes it for dead.
                .setTimeoutMs((int) (cluster.requestTimeoutMillis() / 2));
        request.topicData()
                .add(new TopicProduceData()
                        .setName(topic)
                        .setPartitionData(List.of(
                                new PartitionProduceData().setIndex(partition).setRecords(batch))));
        short oldest = codec == CompressionType.ZSTD ? FIRST_VERSION_WITH_ZSTD : ApiKeys.PRODUCE.oldestVersion();
        return new ProduceRequest.Builder(oldest, LAST_VERSION_WITH_TOPIC_NAMES, request);
    }

    private Errors errorOf(Outcome outcome, CompressionType codec) {
        if (outcome instanceof Transport.Unsupported && codec == CompressionType.ZSTD) {
            return Errors.UNSUPPORTED_COMPRESSION_TYPE;
        }
        if (outcome instanceof Transport.Response && cluster.acks().equals("0")) {
            return Errors.NONE;
        }
        return BlockingClient.responseOf(outcome, ProduceResponse.class).errorCounts().keySet().stream()
                .findFirst()
                .orElse(Errors.UNKNOWN_SERVER_ERROR);
    }

    @Override
    public void close() {
        client.close();
    }
}
