package dev.sluice.upstream.kafka.produce;

import dev.sluice.upstream.kafka.network.Transport;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceRequestData.PartitionProduceData;
import org.apache.kafka.common.message.ProduceRequestData.TopicProduceData;
import org.apache.kafka.common.message.ProduceResponseData.PartitionProduceResponse;
import org.apache.kafka.common.message.ProduceResponseData.TopicProduceResponse;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.CompressionType;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.ProduceRequest;
import org.apache.kafka.common.requests.ProduceResponse;
import org.jspecify.annotations.Nullable;

/** One produce request, with at most one record batch for each partition, and the handling of its outcome. */
final class ProduceCall {
    private static final short OLDEST_VERSION = 3;
    private static final short FIRST_VERSION_WITH_ZSTD = 7;

    /** Later versions imply the newer protocol for transactions. */
    private static final short NEWEST_VERSION_BY_NAME = 11;

    /**
     * From Kafka 4.1 on, a request can name its topics by id. A topic that has been made anew then refuses batches that
     * were partitioned for the old one. A transaction needs no ids, because it is aborted when a topic is replaced.
     */
    private static final short VERSION_BY_ID = 13;

    /** A topic that is failing gets little time for its replicas, because later requests wait behind this one. */
    private static final int RETRY_TIMEOUT_MILLIS = 500;

    private static final int HEADER_BYTES = 512;
    private static final int ENTRY_BYTES = 32;

    private record Entry(TopicProducer topic, PartitionQueue partition, ProducerBatch batch) {}

    private final ProducerSettings settings;
    private final List<Entry> entries = new ArrayList<>();
    private final Map<Uuid, String> namesById = new HashMap<>();
    private int bytes = HEADER_BYTES;

    ProduceCall(ProducerSettings settings) {
        this.settings = settings;
    }

    /** Adds the batch unless the request is too full for it. The first batch always fits. */
    boolean add(TopicProducer topic, PartitionQueue partition, ProducerBatch batch) {
        int size = batch.size() + topic.name().length() + ENTRY_BYTES;
        if (!entries.isEmpty() && bytes + size > settings.maxRequestBytes()) {
            return false;
        }
        bytes += size;
        batch.inFlight = true;
        batch.sentAsOldest = partition.isOldest(batch);
        entries.add(new Entry(topic, partition, batch));
        return true;
    }

    boolean isEmpty() {
        return entries.isEmpty();
    }

    int bytes() {
        return bytes;
    }

    AbstractRequest.Builder<?> toRequest(@Nullable String transactionalId) {
        // The broker must give up on its replicas before the agent gives up on the broker.
        int timeoutMillis = (int) settings.cluster().requestTimeoutMillis() / 2;
        boolean onlyRetries = entries.stream().allMatch(entry -> entry.topic.recovery.hasFailures());
        ProduceRequestData request = new ProduceRequestData()
                .setTransactionalId(transactionalId)
                .setAcks(settings.acks())
                .setTimeoutMs(onlyRetries ? Math.min(timeoutMillis, RETRY_TIMEOUT_MILLIS) : timeoutMillis);
        TopicProduceData topic = null;
        for (Entry entry : entries) {
            if (topic == null || !topic.name().equals(entry.topic.name())) {
                topic = new TopicProduceData().setName(entry.topic.name()).setTopicId(entry.topic.buffer.id());
                namesById.put(topic.topicId(), topic.name());
                request.topicData().add(topic);
            }
            topic.partitionData()
                    .add(new PartitionProduceData()
                            .setIndex(entry.partition.index)
                            .setRecords(entry.batch.records()));
        }
        boolean zstd = entries.stream().anyMatch(entry -> entry.batch.compression == CompressionType.ZSTD);
        boolean byId = transactionalId == null && !namesById.containsKey(Uuid.ZERO_UUID);
        return new ProduceRequest.Builder(
                zstd ? FIRST_VERSION_WITH_ZSTD : OLDEST_VERSION,
                byId ? VERSION_BY_ID : NEWEST_VERSION_BY_NAME,
                request);
    }

    void complete(Transport.Outcome outcome) {
        Map<TopicPartition, PartitionProduceResponse> responses = new HashMap<>();
        if (outcome instanceof Transport.Response response && response.body() instanceof ProduceResponse produced) {
            for (TopicProduceResponse topic : produced.data().responses()) {
                String name = topic.name().isEmpty() ? namesById.getOrDefault(topic.topicId(), "") : topic.name();
                topic.partitionResponses()
                        .forEach(partition -> responses.put(new TopicPartition(name, partition.index()), partition));
            }
        }
        // A partition that the response leaves out counts as unanswered. With acks=0, sending is all there is.
        Errors absent = settings.acks() == 0 ? Errors.NONE : Errors.UNKNOWN_SERVER_ERROR;
        for (Entry entry : entries) {
            entry.batch.inFlight = false;
            entry.topic.wake();
            if (entry.batch.discarded) {
                continue;
            }
            TopicRecovery recovery = entry.topic.recovery;
            if (outcome instanceof Transport.Disconnected disconnected) {
                recovery.onDisconnect(entry.partition, entry.batch, disconnected);
            } else if (outcome instanceof Transport.Unsupported unsupported) {
                recovery.codecRefused(entry.partition, entry.batch, unsupported.reason());
            } else {
                PartitionProduceResponse response =
                        responses.get(new TopicPartition(entry.topic.name(), entry.partition.index));
                recovery.onResponse(
                        entry.partition,
                        entry.batch,
                        response != null ? response : new PartitionProduceResponse().setErrorCode(absent.code()));
            }
        }
    }
}
