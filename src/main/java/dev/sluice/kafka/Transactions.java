package dev.sluice.kafka;

import dev.sluice.forward.Fault;
import dev.sluice.forward.Parcel;
import dev.sluice.forward.Session;
import dev.sluice.forward.Uplink;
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

/** Gathers one connection's parcels into transactions, and acknowledges them on commit. See {@link Ledger}. */
final class Transactions {
    /** A transaction costs several round trips, so it takes all that comes without a pause this long. */
    private static final long PAUSE_MILLIS = 5;
    /** But readers see nothing of it until it ends. */
    private static final long MAX_OPEN_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

    private final Session session;
    private final Ledger ledger;
    private final TopicPartition anchor;
    private final int timeoutMillis;
    private final List<Message<Parcel>> parcels = new ArrayList<>();
    private final Map<String, Long> ends = new HashMap<>();
    private volatile Ledger.@Nullable Account account;
    private @Nullable Clients clients;
    private @Nullable Recovery recovery;
    private int halfSent;
    private long received;
    private long begunAt;

    Transactions(Session session, Uplink uplink, Ledger ledger) {
        this.session = session;
        this.ledger = ledger;
        this.timeoutMillis =
                Integer.parseInt(uplink.settings().client().getOrDefault("transaction.timeout.ms", "60000"));
        this.anchor = new TopicPartition(uplink.settings().anchorTopic(), 0);
    }

    String id() {
        return account().id;
    }

    private Ledger.Account account() {
        Ledger.Account current = account;
        if (current == null) {
            current = ledger.open();
            account = current;
            current.abandoned = session.isOver();
        }
        return current;
    }

    void abandon() {
        Ledger.Account current = account;
        if (current != null) {
            current.abandoned = true;
        }
    }

    /** Readies the connection, the first time. */
    void initialize(Clients open) throws InterruptedException, ExecutionException {
        if (clients == null) {
            createAnchor(open);
            open.producer.initTransactions();
            ledger.use(account());
            recovery = new Recovery(session, ledger, open.admin, anchor, timeoutMillis);
            clients = open;
        }
    }

    /** Completes once nothing of the topic is in doubt. */
    CompletableFuture<?> settled(String topic) {
        return Objects.requireNonNull(recovery).settled(topic);
    }

    /** Offsets can be kept only for a topic that exists. This one stays empty, so reading it reveals nothing. */
    private void createAnchor(Clients open) throws InterruptedException, ExecutionException {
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

    private Fault anchorRefused() {
        return new Fault(
                Fault.Scope.CLUSTER,
                "no permission for the transactions of exactly-once: they need to read the topic " + anchor.topic()
                        + ", and to create it if it is missing");
    }

    /** Has the writer send those items that no earlier transaction has committed. */
    CompletionStage<?> send(
            Message<Parcel> parcel, List<Parcel.Item> items, Function<List<Parcel.Item>, CompletionStage<?>> writer) {
        return session.then(settled(parcel.getPayload().topic()), () -> include(parcel, items, writer));
    }

    private CompletableFuture<?> include(
            Message<Parcel> parcel, List<Parcel.Item> items, Function<List<Parcel.Item>, CompletionStage<?>> writer) {
        String topic = parcel.getPayload().topic();
        if (parcels.isEmpty()) {
            Objects.requireNonNull(clients).producer.beginTransaction();
            begunAt = System.nanoTime();
        }
        parcels.add(parcel);
        ends.put(topic, items.get(items.size() - 1).position() + 1);
        halfSent++;
        received++;
        long committed = ledger.committedBefore(topic);
        List<Parcel.Item> fresh = items.get(0).position() >= committed
                ? items
                : items.stream().filter(item -> item.position() >= committed).toList();
        return session.then(writer.apply(fresh).toCompletableFuture(), () -> {
            handedOver();
            return CompletableFuture.completedFuture(true);
        });
    }

    private void handedOver() {
        halfSent--;
        if (System.nanoTime() - begunAt > MAX_OPEN_NANOS) {
            commit();
        }
        long receivedNow = received;
        session.after(PAUSE_MILLIS).execute(() -> {
            if (received == receivedNow) {
                commit();
            }
        });
    }

    private void commit() {
        if (parcels.isEmpty() || halfSent > 0 || session.isOver()) {
            return;
        }
        Clients open = Objects.requireNonNull(clients);
        try {
            // A transaction that stalls on a sick partition then leaves nothing in doubt.
            open.producer.flush();
            long number = ledger.intend(account(), ends);
            open.producer.sendOffsetsToTransaction(Map.of(anchor, new OffsetAndMetadata(number)), group());
            open.producer.commitTransaction();
            ledger.confirm(account());
        } catch (RuntimeException e) {
            // A record's own failure has been reported by now, for its own parcel.
            if (!session.isOver()) {
                Fault fault = Faults.explain(e, Fault.Scope.LINK);
                session.fail(parcels.get(0), fault.scope() == Fault.Scope.TOPIC ? anchorRefused() : fault);
            }
            return;
        }
        open.reportWireBytes();
        parcels.forEach(Message::ack);
        parcels.clear();
        ends.clear();
    }

    private ConsumerGroupMetadata group() {
        return new ConsumerGroupMetadata(id());
    }
}
