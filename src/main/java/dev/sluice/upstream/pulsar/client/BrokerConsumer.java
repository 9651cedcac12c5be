package dev.sluice.upstream.pulsar.client;

import io.netty.buffer.ByteBuf;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongFunction;
import java.util.function.LongSupplier;
import org.apache.pulsar.common.api.proto.CommandAck;
import org.apache.pulsar.common.api.proto.CommandGetLastMessageIdResponse;
import org.apache.pulsar.common.api.proto.CommandSubscribe;
import org.apache.pulsar.common.api.proto.MessageIdData;
import org.apache.pulsar.common.protocol.Commands;

/**
 * A consumer of one partition, with a subscription that is not durable. Unlike the stock reader it passes on entries as
 * they came, and never reconnects, which could skip messages silently. Its public methods are thread-safe.
 */
public final class BrokerConsumer {
    /**
     * What to read.
     *
     * @param compacted whether to read the compacted view, as far as there is one
     * @param start the first entry. If the log no longer has it, the broker starts at the next one that it has.
     */
    public record Subscription(String partition, String name, boolean compacted, Position start) {}

    /**
     * What the broker says of the partition and of this consumer.
     *
     * @param last the last entry that the consumer can get. Its entry is -1 if there is none.
     * @param acknowledged all entries up to here are before the start, acknowledged or never delivered
     */
    public record Progress(Position last, Position acknowledged) {}

    /** Its methods run on the I/O thread. */
    public interface Listener {
        /** Takes an entry. Its frame has the checksum, metadata and payload, and is valid only during the call. */
        void onEntry(BrokerConsumer consumer, Position position, ByteBuf frame);

        /** The consumer has ended without being closed. */
        default void onLost() {}
    }

    private final long id;
    private final LongSupplier requestIds;
    private final BrokerConnection connection;
    private final Listener listener;

    private final CompletableFuture<RuntimeException> lost = new CompletableFuture<>();
    private final List<CompletableFuture<?>> requests = new ArrayList<>();

    BrokerConsumer(long id, LongSupplier requestIds, BrokerConnection connection, Listener listener) {
        this.id = id;
        this.requestIds = requestIds;
        this.connection = connection;
        this.listener = listener;
    }

    /** Fails with a {@link TopicMigratedException} if the topic has migrated, and nothing is left to read here. */
    CompletableFuture<BrokerConsumer> subscribe(Subscription subscription, String consumerName) {
        connection.register(id, this);
        Position start = subscription.start;
        boolean isEntry = !start.equals(Position.EARLIEST) && !start.equals(Position.LATEST);
        // With the index of a message, the broker includes the entry.
        MessageIdData startId = new MessageIdData()
                .setLedgerId(start.ledger())
                .setEntryId(isEntry ? Math.max(0, start.entry()) : start.entry())
                .setBatchIndex(isEntry ? 0 : -1);
        return request(requestId -> Commands.newSubscribe(
                        subscription.partition,
                        subscription.name,
                        id,
                        requestId,
                        CommandSubscribe.SubType.Exclusive,
                        /* priorityLevel= */ 0,
                        consumerName,
                        /* isDurable= */ false,
                        startId,
                        Map.of(),
                        subscription.compacted,
                        /* isReplicated= */ null,
                        CommandSubscribe.InitialPosition.Latest,
                        /* startMessageRollbackDurationInSec= */ 0,
                        /* schemaInfo= */ null,
                        /* createTopicIfDoesNotExist= */ true))
                .thenApply(subscribed -> this);
    }

    /** The broker does not answer a request if it ends the consumer first. */
    private CompletableFuture<?> request(LongFunction<ByteBuf> command) {
        if (lost.isDone()) {
            return CompletableFuture.failedFuture(lost.join());
        }
        long requestId = requestIds.getAsLong();
        CompletableFuture<?> response = connection.request(requestId, command.apply(requestId));
        requests.add(response);
        return response.whenComplete((result, error) -> requests.removeIf(CompletableFuture::isDone));
    }

    private CompletableFuture<?> submit(LongFunction<ByteBuf> command) {
        return CompletableFuture.completedFuture(true)
                .thenComposeAsync(started -> request(command), connection.ctx().executor());
    }

    public CompletableFuture<Progress> fetchProgress() {
        return submit(requestId -> Commands.newGetLastMessageId(id, requestId)).thenApply(answer -> {
            CommandGetLastMessageIdResponse response = (CommandGetLastMessageIdResponse) answer;
            return new Progress(
                    Position.of(response.getLastMessageId()),
                    response.hasConsumerMarkDeletePosition()
                            ? Position.of(response.getConsumerMarkDeletePosition())
                            : Position.EARLIEST);
        });
    }

    /** Lets the broker send this many more messages. It sends whole entries, and so may send more. */
    public void grant(int permits) {
        connection.write(Commands.newFlow(id, permits));
    }

    /** Acknowledges all entries up to here. A broker names a migrated topic's new cluster only after the last ack. */
    public void acknowledge(Position position) {
        connection.write(Commands.newAck(
                id, position.ledger(), position.entry(), null, CommandAck.AckType.Cumulative, null, Map.of(), -1));
    }

    /** Throws the cause if the consumer has ended, which is a {@link TopicMigratedException} after a migration. */
    public void throwIfLost() {
        if (lost.isDone()) {
            throw lost.join();
        }
    }

    /** Entries that are on their way are dropped. The future completes once the subscription has ended. */
    public CompletableFuture<?> close() {
        return submit(requestId -> {
                    connection.unregister(id);
                    return Commands.newCloseConsumer(id, requestId, null, null);
                })
                .handle((closed, alreadyEnded) -> true);
    }

    void onEntry(Position position, ByteBuf frame) {
        listener.onEntry(this, position, frame);
    }

    /** Fails all that still waits for the broker. */
    void end(RuntimeException cause) {
        connection.unregister(id);
        if (lost.complete(cause)) {
            List.copyOf(requests).forEach(request -> request.completeExceptionally(cause));
            listener.onLost();
        }
    }
}
