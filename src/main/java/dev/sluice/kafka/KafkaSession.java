package dev.sluice.kafka;

import dev.sluice.forward.Fault;
import dev.sluice.forward.Parcel;
import dev.sluice.forward.Session;
import dev.sluice.forward.Uplink;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import org.eclipse.microprofile.reactive.messaging.Message;
import org.jspecify.annotations.Nullable;

/** One connection to a Kafka cluster. All but closing happens on the session's thread. */
final class KafkaSession extends Session {
    /** The producer splits a batch that is too large, but no smaller than its batch size, and would go on for ever. */
    private static final int ENDLESS_SPLITS = 32;

    private final Lessons lessons;
    private final @Nullable Transactions transactions;
    private final Map<String, TopicWriter> writers = new HashMap<>();
    private volatile @Nullable Clients clients;
    private volatile long splitsAtLastAck;

    KafkaSession(Uplink uplink, Lessons lessons, @Nullable Ledger ledger) {
        super(uplink);
        this.lessons = lessons;
        this.transactions = ledger == null ? null : new Transactions(this, uplink, ledger);
    }

    @Override
    protected CompletionStage<?> probe(String topic) throws IOException, InterruptedException, ExecutionException {
        CompletionStage<?> prepared = writer(topic).prepare();
        return transactions == null
                ? prepared
                : CompletableFuture.allOf(prepared.toCompletableFuture(), transactions.settled(topic));
    }

    @Override
    protected CompletionStage<?> send(Message<Parcel> parcel)
            throws IOException, InterruptedException, ExecutionException {
        TopicWriter writer = writer(parcel.getPayload().topic());
        List<Parcel.Item> items = parcel.getPayload().takeItems();
        if (transactions != null) {
            return transactions.send(parcel, items, fresh -> writer.send(parcel, fresh, this::noteAck));
        }
        return writer.send(parcel, items, () -> {
            noteAck();
            parcel.ack();
        });
    }

    private void noteAck() {
        Clients open = clients;
        if (open != null) {
            open.reportWireBytes();
            splitsAtLastAck = open.batchSplits();
        }
    }

    private TopicWriter writer(String topic) throws IOException, InterruptedException, ExecutionException {
        Clients open = connect();
        return writers.computeIfAbsent(topic, unused -> new TopicWriter(this, uplink, open, lessons, topic));
    }

    private Clients connect() throws IOException, InterruptedException, ExecutionException {
        Clients open = clients;
        if (open == null) {
            open = new Clients(uplink, transactions == null ? null : transactions.id());
            clients = open;
        }
        if (transactions != null) {
            transactions.initialize(open);
        }
        return open;
    }

    @Override
    protected Fault explain(Throwable error) {
        return Faults.explain(error, Fault.Scope.LINK);
    }

    @Override
    protected void abandon() {
        if (transactions != null) {
            transactions.abandon();
        }
        Clients open = clients;
        if (open != null && open.batchSplits() - splitsAtLastAck >= ENDLESS_SPLITS) {
            lessons.batchesTooLarge(uplink.settings().batchBytes());
        }
    }

    @Override
    protected void disconnect() {
        Clients open = clients;
        if (open != null) {
            open.close();
        }
    }
}
