package dev.sluice.upstream.kafka.produce;

import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.OutboundBatch;
import dev.sluice.upstream.ProducerSession;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.kafka.client.KafkaErrors;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import org.eclipse.microprofile.reactive.messaging.Message;
import org.jspecify.annotations.Nullable;

/** One connection to a Kafka cluster. Everything except closing runs on the session's thread. */
final class KafkaProducerSession extends ProducerSession {
    /**
     * The producer splits a batch that is too large, but never below its batch size, and would retry forever. This many
     * splits without an ack indicate that loop.
     */
    private static final int ENDLESS_SPLITS = 32;

    private final BrokerEstimates estimates;
    private final @Nullable TransactionBatcher transactions;
    private final Map<String, TopicWriter> writers = new HashMap<>();
    private volatile @Nullable ProducerClients clients;
    private volatile long splitsAtLastAck;

    KafkaProducerSession(ClusterContext context, BrokerEstimates estimates, @Nullable TransactionJournal journal) {
        super(context);
        this.estimates = estimates;
        this.transactions = journal == null ? null : new TransactionBatcher(this, context, journal);
    }

    @Override
    protected CompletionStage<?> probe(String topic) throws IOException, InterruptedException, ExecutionException {
        CompletionStage<?> prepared = writer(topic).prepare();
        return transactions == null
                ? prepared
                : CompletableFuture.allOf(prepared.toCompletableFuture(), transactions.resolved(topic));
    }

    @Override
    protected CompletionStage<?> send(Message<OutboundBatch> outbound)
            throws IOException, InterruptedException, ExecutionException {
        TopicWriter writer = writer(outbound.getPayload().topic());
        List<OutboundBatch.Item> items = outbound.getPayload().takeItems();
        if (transactions != null) {
            return transactions.send(outbound, items, fresh -> writer.send(outbound, fresh, this::recordAck));
        }
        return writer.send(outbound, items, () -> {
            recordAck();
            outbound.ack();
        });
    }

    private void recordAck() {
        ProducerClients open = clients;
        if (open != null) {
            open.reportWireBytes();
            splitsAtLastAck = open.batchSplits();
        }
    }

    private TopicWriter writer(String topic) throws IOException, InterruptedException, ExecutionException {
        ProducerClients open = connect();
        return writers.computeIfAbsent(topic, unused -> new TopicWriter(this, context, open, estimates, topic));
    }

    private ProducerClients connect() throws IOException, InterruptedException, ExecutionException {
        ProducerClients open = clients;
        if (open == null) {
            open = new ProducerClients(context, transactions == null ? null : transactions.id());
            clients = open;
        }
        if (transactions != null) {
            transactions.initialize(open);
        }
        return open;
    }

    @Override
    protected UpstreamException translate(Throwable error) {
        return KafkaErrors.translate(error, UpstreamException.Scope.LINK);
    }

    @Override
    protected void onClosing() {
        if (transactions != null) {
            transactions.abandon();
        }
        ProducerClients open = clients;
        if (open != null && open.batchSplits() - splitsAtLastAck >= ENDLESS_SPLITS) {
            estimates.batchesTooLarge(context.settings().batchBytes());
        }
    }

    @Override
    protected void disconnect() {
        ProducerClients open = clients;
        if (open != null) {
            open.close();
        }
    }
}
