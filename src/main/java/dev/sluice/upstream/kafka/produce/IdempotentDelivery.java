package dev.sluice.upstream.kafka.produce;

import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.kafka.client.KafkaErrors;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.RecordBatch;
import org.apache.kafka.common.requests.InitProducerIdRequest;
import org.apache.kafka.common.requests.InitProducerIdResponse;

/** At-least-once delivery. With {@code acks=all} the producer has one id for as long as the agent runs. */
final class IdempotentDelivery implements Delivery {
    private final ProducerContext context;
    private final Runnable wakeTopics;
    private boolean requesting;

    IdempotentDelivery(ProducerContext context, Runnable wakeTopics) {
        this.context = context;
        this.wakeTopics = wakeTopics;
    }

    @Override
    public boolean isReady(String localTopic) {
        return hasProducerId();
    }

    @Override
    public boolean hasRoom(TopicProducer topic) {
        for (PartitionQueue partition : topic.buffer.partitions()) {
            if (partition.batches().size() >= PartitionQueue.MAX_UNACKED_BATCHES) {
                return false;
            }
        }
        // While a batch still waits for its connection, later messages can gather into a larger one.
        return !topic.buffer.anyBatch(batch -> !batch.inFlight && !batch.stored);
    }

    private boolean hasProducerId() {
        if (!context.settings.isIdempotent() || context.state.producerId != RecordBatch.NO_PRODUCER_ID) {
            return true;
        }
        if (!requesting) {
            requesting = true;
            InitProducerIdRequestData request =
                    new InitProducerIdRequestData().setTransactionalId(null).setTransactionTimeoutMs(Integer.MAX_VALUE);
            new CoordinatorClient(context, null)
                    .call(
                            null,
                            new InitProducerIdRequest.Builder(request),
                            InitProducerIdResponse.class,
                            this::onResponse);
        }
        return false;
    }

    private void onResponse(InitProducerIdResponse response) {
        requesting = false;
        if (response.error() == Errors.CLUSTER_AUTHORIZATION_FAILED) {
            throw new UpstreamException(
                    UpstreamException.Scope.CLUSTER,
                    "no permission: this agent needs WRITE on its topics, and before Kafka 2.8 also IDEMPOTENT_WRITE");
        }
        if (response.error() != Errors.NONE) {
            throw KafkaErrors.translate(response.error().exception(), UpstreamException.Scope.CLUSTER);
        }
        context.state.producerId = response.data().producerId();
        wakeTopics.run();
    }

    @Override
    public boolean prepare(TopicBuffer topic, PartitionQueue partition, ProducerBatch batch) {
        if (batch.sequenced) {
            return true;
        }
        if (!context.settings.isIdempotent()) {
            batch.writeHeader(
                    RecordBatch.NO_PRODUCER_ID, RecordBatch.NO_PRODUCER_EPOCH, RecordBatch.NO_SEQUENCE, false);
            return true;
        }
        if (!partition.hasEpochLeft(context.state.producerId)) {
            fenced();
        }
        if (!hasProducerId()) {
            return false;
        }
        partition.assignSequence(batch, context.state.producerId);
        return true;
    }

    /** Partitions whose sequence is intact go on with the old id. */
    @Override
    public void fenced() {
        context.state.producerId = RecordBatch.NO_PRODUCER_ID;
    }
}
