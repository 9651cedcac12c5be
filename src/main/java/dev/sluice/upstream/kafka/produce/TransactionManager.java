package dev.sluice.upstream.kafka.produce;

import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.kafka.client.TransactionErrors;
import dev.sluice.upstream.kafka.produce.TransactionJournal.TransactionalId;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.message.AddOffsetsToTxnRequestData;
import org.apache.kafka.common.message.EndTxnRequestData;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.RecordBatch;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.AbstractResponse;
import org.apache.kafka.common.requests.AddOffsetsToTxnRequest;
import org.apache.kafka.common.requests.AddOffsetsToTxnResponse;
import org.apache.kafka.common.requests.AddPartitionsToTxnRequest;
import org.apache.kafka.common.requests.AddPartitionsToTxnResponse;
import org.apache.kafka.common.requests.EndTxnRequest;
import org.apache.kafka.common.requests.EndTxnResponse;
import org.apache.kafka.common.requests.FindCoordinatorRequest.CoordinatorType;
import org.apache.kafka.common.requests.InitProducerIdRequest;
import org.apache.kafka.common.requests.InitProducerIdResponse;
import org.apache.kafka.common.requests.TxnOffsetCommitRequest;
import org.apache.kafka.common.requests.TxnOffsetCommitResponse;

/**
 * Exactly-once delivery. Pending batches are grouped into transactions, and acknowledged when theirs has committed. The
 * next transaction is encoded while the previous one commits. See {@link TransactionJournal} for recovery.
 *
 * <p>A transaction is never aborted in place. Its id is abandoned and fenced in the background, and a new id goes on,
 * because an abort does not finish while one of the transaction's partitions is down.
 */
final class TransactionManager implements Delivery {
    /** Limits how long a transaction takes more batches, because consumers see none of its records until it commits. */
    private static final long MAX_OPEN_MILLIS = 250;

    /** The broker's default for {@code transaction.max.timeout.ms}. */
    private static final int MAX_TIMEOUT_MILLIS = 900_000;

    private final ProducerContext context;
    private final TransactionJournal journal;
    private final TransactionRecovery recovery;
    private final Runnable wakeTopics;
    private final Runnable rewindTopics;
    private final Set<TopicProducer> waitingForRoom = new LinkedHashSet<>();

    private boolean started;

    private TransactionalId id;
    private CoordinatorClient coordinators;
    private long producerId = RecordBatch.NO_PRODUCER_ID;
    private short epoch;
    private long committedNumber;

    /** The transaction whose records are being sent. */
    private Transaction current;

    /** The transaction that takes new batches. It is the same as {@link #current} until that one is closed. */
    private Transaction filling;

    /** @param rewindTopics makes all topics encode their unacknowledged batches again */
    TransactionManager(ProducerContext context, Runnable wakeTopics, Runnable rewindTopics) {
        this.context = context;
        this.journal = context.state.journal;
        this.wakeTopics = wakeTopics;
        this.rewindTopics = rewindTopics;
        this.recovery = new TransactionRecovery(context, wakeTopics);
        this.id = journal.allocateId();
        this.coordinators = new CoordinatorClient(context, id.name);
        this.current = this.filling = new Transaction(journal.nextTransactionNumber());
    }

    @Override
    public boolean isReady(String localTopic) {
        if (!started) {
            started = true;
            AnchorTopic.ensure(context, this::initialize);
        }
        return producerId != RecordBatch.NO_PRODUCER_ID && recovery.isResolved(localTopic);
    }

    private void initialize() {
        recovery.start();
        int timeoutMillis = context.state.transactionTimeoutMillis;
        InitProducerIdRequestData request =
                new InitProducerIdRequestData().setTransactionalId(id.name).setTransactionTimeoutMs(timeoutMillis);
        coordinators.call(
                CoordinatorType.TRANSACTION,
                new InitProducerIdRequest.Builder(request),
                InitProducerIdResponse.class,
                response -> {
                    if (response.error() == Errors.INVALID_TRANSACTION_TIMEOUT) {
                        context.state.transactionTimeoutMillis = context.settings.transactionTimeoutMillis();
                    }
                    check(response);
                    // A request that was lost with its connection may still arrive, and would then act on a later
                    // transaction.
                    coordinators.onDisconnect(this::restart);
                    journal.register(id);
                    saveJournal(() -> {
                        producerId = response.data().producerId();
                        epoch = response.data().producerEpoch();
                        wakeTopics.run();
                    });
                });
    }

    /** Abandons the id with its transactions, and sends their messages again under a new id. */
    private void restart() {
        coordinators.cancel();
        journal.abandonAll();
        context.state.abortTransaction();
        id = journal.allocateId();
        coordinators = new CoordinatorClient(context, id.name);
        producerId = RecordBatch.NO_PRODUCER_ID;
        current = filling = new Transaction(journal.nextTransactionNumber());
        rewindTopics.run();
        initialize();
    }

    @Override
    public boolean hasRoom(TopicProducer topic) {
        if (isFull(filling)) {
            waitingForRoom.add(topic);
        }
        return !isFull(filling);
    }

    /** A transaction is full once another group of batches might take it past the window. */
    private boolean isFull(Transaction transaction) {
        return transaction.windowBytes + context.settings.maxGroupBytes()
                > context.settings.cluster().windowBytes();
    }

    @Override
    public long committedBefore(String localTopic) {
        return journal.committedBefore(localTopic);
    }

    @Override
    public long enlist(TopicProducer topic, PendingBatch batch) {
        filling.add(topic, batch);
        return filling.number;
    }

    @Override
    public boolean prepare(TopicBuffer topic, PartitionQueue partition, ProducerBatch batch) {
        if (batch.transaction != current.number) {
            return false;
        }
        TopicPartition key = new TopicPartition(topic.name, partition.index);
        if (current.requestedPartitions.add(key)) {
            current.partitionsToAdd.add(key);
        }
        if (!current.addedPartitions.contains(key)) {
            return false;
        }
        if (!batch.sequenced) {
            partition.assignSequence(batch, producerId, epoch);
        }
        return true;
    }

    @Override
    public void step() {
        Transaction transaction = current;
        if (transaction.isEmpty() || transaction.committing) {
            return;
        }
        if (!transaction.partitionsToAdd.isEmpty() && !transaction.addingPartitions) {
            addPartitions(transaction);
        }
        if (transaction.begunAt.isEmpty()) {
            transaction.begunAt = OptionalLong.of(context.now());
            addOffset(transaction);
        }
        boolean ready = transaction.offsetCommitted && !transaction.addingPartitions && transaction.isFlushed();

        if (filling == transaction
                && (ready
                        || isFull(transaction)
                        || context.now() - transaction.begunAt.getAsLong() > MAX_OPEN_MILLIS)) {
            filling = new Transaction(journal.nextTransactionNumber());
            waitingForRoom.forEach(TopicProducer::wake);
            waitingForRoom.clear();
        }
        if (ready) {
            commit(transaction);
        }
    }

    private void addPartitions(Transaction transaction) {
        List<TopicPartition> partitions = List.copyOf(transaction.partitionsToAdd);
        transaction.partitionsToAdd.clear();
        transaction.addingPartitions = true;
        AbstractRequest.Builder<?> request =
                AddPartitionsToTxnRequest.Builder.forClient(id.name, producerId, epoch, partitions);
        coordinators.call(CoordinatorType.TRANSACTION, request, AddPartitionsToTxnResponse.class, response -> {
            transaction.addingPartitions = false;
            Errors error = CoordinatorClient.errorOf(response);
            if (error == Errors.TOPIC_AUTHORIZATION_FAILED || error == Errors.UNKNOWN_TOPIC_OR_PARTITION) {
                partitionsRefused(transaction, partitions, response);
                return;
            }
            check(response);
            transaction.addedPartitions.addAll(partitions);
            transaction.topics.forEach(TopicProducer::wake);
        });
    }

    /**
     * The coordinator adds all partitions or none. The topics that it refuses deal with that, and the others ask again.
     */
    private void partitionsRefused(
            Transaction transaction, List<TopicPartition> partitions, AddPartitionsToTxnResponse response) {
        partitions.forEach(transaction.requestedPartitions::remove);
        Map<TopicPartition, Errors> errors =
                response.errors().getOrDefault(AddPartitionsToTxnResponse.V3_AND_BELOW_TXN_ID, Map.of());
        for (TopicProducer topic : List.copyOf(transaction.topics)) {
            errors.entrySet().stream()
                    .filter(entry -> entry.getKey().topic().equals(topic.name())
                            && entry.getValue() != Errors.OPERATION_NOT_ATTEMPTED)
                    .findFirst()
                    .ifPresent(entry -> topic.partitionRefused(entry.getKey().partition(), entry.getValue()));
            topic.wake();
        }
    }

    /** The number is known from the start, so its offset is committed while the records are being sent. */
    private void addOffset(Transaction transaction) {
        AddOffsetsToTxnRequestData add = new AddOffsetsToTxnRequestData()
                .setTransactionalId(id.name)
                .setGroupId(id.name)
                .setProducerId(producerId)
                .setProducerEpoch(epoch);
        coordinators.call(
                CoordinatorType.TRANSACTION,
                new AddOffsetsToTxnRequest.Builder(add),
                AddOffsetsToTxnResponse.class,
                added -> {
                    check(added);
                    String anchor = context.settings.cluster().anchorTopic();
                    Map<TopicPartition, TxnOffsetCommitRequest.CommittedOffset> offset = Map.of(
                            new TopicPartition(anchor, 0),
                            new TxnOffsetCommitRequest.CommittedOffset(transaction.number, "", Optional.empty()));
                    AbstractRequest.Builder<?> request =
                            new TxnOffsetCommitRequest.Builder(id.name, id.name, producerId, epoch, offset, false);
                    coordinators.call(CoordinatorType.GROUP, request, TxnOffsetCommitResponse.class, committed -> {
                        if (CoordinatorClient.errorOf(committed) == Errors.TOPIC_AUTHORIZATION_FAILED) {
                            throw TransactionErrors.anchorRefused(anchor);
                        }
                        check(committed);
                        transaction.offsetCommitted = true;
                    });
                });
    }

    /** The journal is written only now, so that a transaction that stalls on a partition leaves nothing in doubt. */
    private void commit(Transaction transaction) {
        transaction.committing = true;
        journal.prepareCommit(id, transaction.number, transaction.ends);
        EndTxnRequestData request = new EndTxnRequestData()
                .setTransactionalId(id.name)
                .setProducerId(producerId)
                .setProducerEpoch(epoch)
                .setCommitted(true);
        saveJournal(() -> coordinators.call(
                CoordinatorType.TRANSACTION,
                new EndTxnRequest.Builder(request, false),
                EndTxnResponse.class,
                response -> {
                    check(response);
                    journal.confirmCommit(id);
                    committedNumber = transaction.number;
                    current = filling;
                    // Acknowledged at once: a restart before the topics' next turn would take these batches for aborted
                    // ones.
                    transaction.topics.forEach(TopicProducer::ackStored);
                    current.topics.forEach(TopicProducer::wake);
                }));
    }

    private void saveJournal(Runnable next) {
        TransactionalId savedFor = id;
        context.store.saveJournal(journal.encode(), saved -> {
            if (!saved) {
                throw new UpstreamException(UpstreamException.Scope.LINK, "the store cannot record the transaction");
            }
            if (id == savedFor) {
                next.run();
            }
        });
    }

    private void check(AbstractResponse response) {
        Errors error = CoordinatorClient.errorOf(response);
        if (TransactionErrors.isFenced(error)) {
            fenced();
        }
        if (error != Errors.NONE) {
            throw TransactionErrors.translate(error, id.name);
        }
    }

    @Override
    public boolean isCommitted(PendingBatch batch) {
        return batch.transaction <= committedNumber;
    }

    @Override
    public void batchesDropped(TopicProducer topic) {
        if (current.topics.contains(topic) || filling.topics.contains(topic)) {
            restart();
        }
    }

    @Override
    public void fenced() {
        ProducerState state = context.state;
        if (current.begunAt.isPresent()
                && context.now() - current.begunAt.getAsLong() >= state.transactionTimeoutMillis) {
            // A large message on a slow link would otherwise time out in every transaction.
            state.transactionTimeoutMillis = (int) Math.max(
                    state.transactionTimeoutMillis, Math.min(MAX_TIMEOUT_MILLIS, 4L * state.transactionTimeoutMillis));
        }
        throw TransactionErrors.fenced();
    }

    @Override
    public String transactionalId() {
        return id.name;
    }
}
