package dev.sluice.upstream.kafka.produce;

import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.OutboundBatch;
import dev.sluice.upstream.ProducerSession;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.kafka.client.KafkaErrors;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.TopicExistsException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.eclipse.microprofile.reactive.messaging.Message;
import org.jspecify.annotations.Nullable;

/** Groups one session's batches into transactions, and acknowledges them on commit. See {@link TransactionJournal}. */
final class TransactionBatcher {
    /** A transaction costs several round trips, so it stays open until no batch has arrived for this long. */
    private static final long LINGER_MILLIS = 5;
    /** Limits how long a transaction stays open, because consumers see none of its records until it commits. */
    private static final long MAX_OPEN_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

    private final ProducerSession session;
    private final TransactionJournal journal;
    private final TopicPartition anchor;
    private final int timeoutMillis;
    private final List<Message<OutboundBatch>> batches = new ArrayList<>();
    private final Map<String, Long> ends = new HashMap<>();
    private volatile TransactionJournal.@Nullable TransactionalId transactionalId;
    private @Nullable ProducerClients clients;
    private @Nullable TransactionRecovery recovery;
    private int partlySent;
    private long received;
    private long begunAt;

    TransactionBatcher(ProducerSession session, ClusterContext context, TransactionJournal journal) {
        this.session = session;
        this.journal = journal;
        this.timeoutMillis =
                Integer.parseInt(context.settings().client().getOrDefault("transaction.timeout.ms", "60000"));
        this.anchor = new TopicPartition(context.settings().anchorTopic(), 0);
    }

    String id() {
        return transactionalId().name;
    }

    private TransactionJournal.TransactionalId transactionalId() {
        TransactionJournal.TransactionalId current = transactionalId;
        if (current == null) {
            current = journal.allocateId();
            transactionalId = current;
            current.abandoned = session.isTerminated();
        }
        return current;
    }

    void abandon() {
        TransactionJournal.TransactionalId current = transactionalId;
        if (current != null) {
            current.abandoned = true;
        }
    }

    /** Prepares the producer for transactions. Only the first call has an effect. */
    void initialize(ProducerClients open) throws InterruptedException, ExecutionException {
        if (clients == null) {
            createAnchor(open);
            open.producer.initTransactions();
            journal.register(transactionalId());
            recovery = new TransactionRecovery(session, journal, open.admin, anchor, timeoutMillis);
            clients = open;
        }
    }

    /** Completes once no transaction with messages of the topic is in doubt. */
    CompletableFuture<?> resolved(String topic) {
        return Objects.requireNonNull(recovery).resolved(topic);
    }

    /**
     * Offsets can be committed only for an existing topic. The anchor topic stays empty, so permission to read it
     * reveals nothing.
     */
    private void createAnchor(ProducerClients open) throws InterruptedException, ExecutionException {
        try {
            try {
                open.admin
                        .describeTopics(List.of(anchor.topic()))
                        .allTopicNames()
                        .get();
            } catch (ExecutionException e) {
                if (!(e.getCause() instanceof UnknownTopicOrPartitionException)) {
                    throw e;
                }
                open.admin
                        .createTopics(List.of(new NewTopic(anchor.topic(), Optional.of(1), Optional.empty())))
                        .all()
                        .get();
            }
        } catch (ExecutionException e) {
            if (e.getCause() instanceof AuthorizationException) {
                throw anchorRefused();
            }
            if (!(e.getCause() instanceof TopicExistsException)) {
                throw e;
            }
        }
    }

    private UpstreamException anchorRefused() {
        return new UpstreamException(
                UpstreamException.Scope.CLUSTER,
                "no permission for the transactions of exactly-once: they need to read the topic " + anchor.topic()
                        + ", and to create it if it is missing");
    }

    /** Passes the items that no earlier transaction has committed to {@code writer}. */
    CompletionStage<?> send(
            Message<OutboundBatch> outbound,
            List<OutboundBatch.Item> items,
            Function<List<OutboundBatch.Item>, CompletionStage<?>> writer) {
        return session.then(resolved(outbound.getPayload().topic()), () -> include(outbound, items, writer));
    }

    private CompletableFuture<?> include(
            Message<OutboundBatch> outbound,
            List<OutboundBatch.Item> items,
            Function<List<OutboundBatch.Item>, CompletionStage<?>> writer) {
        String topic = outbound.getPayload().topic();
        if (batches.isEmpty()) {
            Objects.requireNonNull(clients).producer.beginTransaction();
            begunAt = System.nanoTime();
        }
        batches.add(outbound);
        ends.put(topic, items.get(items.size() - 1).position() + 1);
        partlySent++;
        received++;
        long committed = journal.committedBefore(topic);
        List<OutboundBatch.Item> fresh = items.get(0).position() >= committed
                ? items
                : items.stream().filter(item -> item.position() >= committed).toList();
        return session.then(writer.apply(fresh).toCompletableFuture(), () -> {
            onBatchSent();
            return CompletableFuture.completedFuture(true);
        });
    }

    private void onBatchSent() {
        partlySent--;
        if (System.nanoTime() - begunAt > MAX_OPEN_NANOS) {
            commit();
        }
        long receivedNow = received;
        session.delayedExecutor(LINGER_MILLIS).execute(() -> {
            if (received == receivedNow) {
                commit();
            }
        });
    }

    private void commit() {
        if (batches.isEmpty() || partlySent > 0 || session.isTerminated()) {
            return;
        }
        ProducerClients open = Objects.requireNonNull(clients);
        try {
            // Flush first, so that a transaction that stalls on an unavailable partition leaves nothing in doubt.
            open.producer.flush();
            long number = journal.prepareCommit(transactionalId(), ends);
            open.producer.sendOffsetsToTransaction(Map.of(anchor, new OffsetAndMetadata(number)), group());
            open.producer.commitTransaction();
            journal.confirmCommit(transactionalId());
        } catch (RuntimeException e) {
            // If a record failed, its callback has already nacked its batch and terminated the session.
            if (!session.isTerminated()) {
                UpstreamException failure = KafkaErrors.translate(e, UpstreamException.Scope.LINK);
                session.fail(
                        batches.get(0), failure.scope() == UpstreamException.Scope.TOPIC ? anchorRefused() : failure);
            }
            return;
        }
        open.reportWireBytes();
        batches.forEach(Message::ack);
        batches.clear();
        ends.clear();
    }

    private ConsumerGroupMetadata group() {
        return new ConsumerGroupMetadata(id());
    }
}
