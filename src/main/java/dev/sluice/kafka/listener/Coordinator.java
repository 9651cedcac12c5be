package dev.sluice.kafka.listener;

import dev.sluice.intake.Intake;
import dev.sluice.store.Commit;
import dev.sluice.store.Stage;
import dev.sluice.store.Store;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData.AddPartitionsToTxnTopic;
import org.apache.kafka.common.message.AddPartitionsToTxnResponseData;
import org.apache.kafka.common.message.AddPartitionsToTxnResponseData.AddPartitionsToTxnPartitionResult;
import org.apache.kafka.common.message.AddPartitionsToTxnResponseData.AddPartitionsToTxnTopicResult;
import org.apache.kafka.common.message.EndTxnRequestData;
import org.apache.kafka.common.message.EndTxnResponseData;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.InitProducerIdResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** The requests that give a producer its id, and that begin and end its transactions. Each is answered once synced. */
record Coordinator(Store store, Intake intake, Producers producers, Executor loop, long maxTransactionBytes) {
    CompletableFuture<Reply> initProducer(Request request) {
        InitProducerIdRequestData data = request.read(InitProducerIdRequestData::new);
        String id = data.transactionalId();
        Identity asking = new Identity(data.producerId(), data.producerEpoch());
        return store.accept(commit -> id == null
                        ? producers.issue(commit)
                        : transaction(commit, id).claim(asking, data.transactionTimeoutMs()))
                .handleAsync(
                        (granted, failure) -> {
                            Identity producer = failure == null ? granted : Identity.NONE;
                            return request.reply(new InitProducerIdResponseData()
                                    .setErrorCode(code(failure))
                                    .setProducerId(producer.id())
                                    .setProducerEpoch(producer.epoch()));
                        },
                        loop);
    }

    /** Which partitions they are does not matter, since all of a transaction is staged in one place. */
    CompletableFuture<Reply> addPartitions(Request request) {
        AddPartitionsToTxnRequestData data = request.read(AddPartitionsToTxnRequestData::new);
        Identity asking = new Identity(data.v3AndBelowProducerId(), data.v3AndBelowProducerEpoch());
        return change(data.v3AndBelowTransactionalId(), transaction -> transaction.open(asking))
                .thenApply(code -> request.reply(forEachPartition(data, code)));
    }

    CompletableFuture<Reply> end(Request request) {
        EndTxnRequestData data = request.read(EndTxnRequestData::new);
        Identity asking = new Identity(data.producerId(), data.producerEpoch());
        Consumer<Transaction> end = data.committed()
                ? transaction -> transaction.commit(asking, intake)
                : transaction -> transaction.abort(asking);
        return change(data.transactionalId(), end)
                .thenApply(code -> request.reply(new EndTxnResponseData().setErrorCode(code)));
    }

    /** Frees the stages of producers that never came back. */
    CompletableFuture<?> abortOverdue() {
        return store.update(commit -> Stage.inUse(commit).forEach(id -> transaction(commit, id)));
    }

    Transaction transaction(Commit commit, String id) {
        if (id.isEmpty()) {
            throw new Rejection(Errors.INVALID_REQUEST, "the transactional id is empty");
        }
        return Transaction.current(commit, id, producers, maxTransactionBytes);
    }

    /** Gives the error code, on the event loop. */
    private CompletableFuture<Short> change(String id, Consumer<Transaction> change) {
        return store.accept(commit -> {
                    change.accept(transaction(commit, id));
                    return true;
                })
                .handleAsync((done, failure) -> code(failure), loop);
    }

    private static short code(@Nullable Throwable failure) {
        Errors error = failure == null ? Errors.NONE : Rejection.of(failure).error;
        return (error == Errors.KAFKA_STORAGE_ERROR ? Errors.COORDINATOR_NOT_AVAILABLE : error).code();
    }

    private static AddPartitionsToTxnResponseData forEachPartition(AddPartitionsToTxnRequestData data, short code) {
        AddPartitionsToTxnResponseData response = new AddPartitionsToTxnResponseData();
        for (AddPartitionsToTxnTopic topic : data.v3AndBelowTopics()) {
            AddPartitionsToTxnTopicResult result = new AddPartitionsToTxnTopicResult().setName(topic.name());
            for (int partition : topic.partitions()) {
                result.resultsByPartition()
                        .add(new AddPartitionsToTxnPartitionResult()
                                .setPartitionIndex(partition)
                                .setPartitionErrorCode(code));
            }
            response.resultsByTopicV3AndBelow().add(result);
        }
        return response;
    }
}
