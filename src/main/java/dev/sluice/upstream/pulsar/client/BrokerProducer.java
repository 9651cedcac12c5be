package dev.sluice.upstream.pulsar.client;

import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.UpstreamException.Scope;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.LongFunction;
import java.util.function.LongSupplier;
import org.apache.pulsar.client.impl.ProducerResponse;
import org.apache.pulsar.common.api.proto.BaseCommand;
import org.apache.pulsar.common.api.proto.MessageMetadata;
import org.apache.pulsar.common.api.proto.ServerError;
import org.apache.pulsar.common.protocol.Commands;
import org.jspecify.annotations.Nullable;

/** The real {@link ProducerHandle}, which writes its commands straight to the stock client's connection. */
final class BrokerProducer implements ProducerHandle {
    /** An entry in flight. {@code bytesAhead} is its size plus that of all entries that were unanswered before it. */
    private record Unanswered(int bytes, long bytesAhead, long sentAt, CompletableFuture<Answer> answer) {}

    private final long id;
    private final LongSupplier requestIds;
    private final ConnectionMonitor monitor;
    private final Consumer<String> onMigrated;
    private final CompletableFuture<Opened> opened = new CompletableFuture<>();
    private final CompletableFuture<UpstreamException> lost = new CompletableFuture<>();
    private final CompletableFuture<?> ended = new CompletableFuture<>();

    /** By last sequence id, which each answer names. */
    private final Map<Long, Unanswered> unanswered = new LinkedHashMap<>();

    private @Nullable BrokerConnection connection;
    private CompletableFuture<?> openRequest = new CompletableFuture<>();
    private boolean closing;

    BrokerProducer(long id, LongSupplier requestIds, ConnectionMonitor monitor, Consumer<String> onMigrated) {
        this.onMigrated = onMigrated;
        this.id = id;
        this.requestIds = requestIds;
        this.monitor = monitor;
    }

    /** Asks the broker to create the producer, with the command that the function returns for a request id. */
    void open(BrokerConnection broker, LongFunction<ByteBuf> command) {
        if (ended.isDone()) {
            return;
        }
        connection = broker;
        broker.register(id, this);
        long requestId = requestIds.getAsLong();
        openRequest = broker.request(requestId, command.apply(requestId));
        var unused = openRequest.whenComplete((response, error) -> {
            if (response instanceof ProducerResponse created) {
                opened.complete(
                        new Opened(created.getProducerName(), created.getLastSequenceId(), broker.maxEntryBytes()));
            } else {
                end(error == null ? closed() : PulsarErrors.translate(error));
            }
        });
    }

    @Override
    public CompletableFuture<Opened> opened() {
        return opened;
    }

    @Override
    public CompletableFuture<UpstreamException> lost() {
        return lost;
    }

    @Override
    public CompletableFuture<Answer> send(Entry entry) {
        if (ended.isDone()) {
            return CompletableFuture.failedFuture(lost.getNow(closed()));
        }
        BrokerConnection broker = Objects.requireNonNull(connection);
        Object command = entry.metadata().hasMarkerType() ? newMarkerSend(entry) : newSend(entry);
        Unanswered sent = new Unanswered(
                entry.bytes(), monitor.onSent(broker, entry.bytes()), monitor.now(), new CompletableFuture<>());
        unanswered.put(entry.lastSequenceId(), sent);
        broker.write(command);
        return sent.answer;
    }

    private Object newSend(Entry entry) {
        MessageMetadata metadata = entry.metadata();
        return Commands.newSend(
                id,
                metadata.getSequenceId(),
                metadata.hasHighestSequenceId() ? metadata.getHighestSequenceId() : -1,
                metadata.getNumMessagesInBatch(),
                Commands.ChecksumType.Crc32c,
                metadata,
                Unpooled.wrappedBuffer(entry.payload()));
    }

    /** The stock command would carry the flag {@code marker}, with which the broker skips its check for duplicates. */
    private Object newMarkerSend(Entry entry) {
        BaseCommand command = new BaseCommand().setType(BaseCommand.Type.SEND);
        command.setSend()
                .setProducerId(id)
                .setSequenceId(entry.metadata().getSequenceId())
                .setHighestSequenceId(entry.lastSequenceId());
        return Commands.serializeCommandMessageWithSize(
                command,
                Commands.serializeMetadataAndPayload(
                        Commands.ChecksumType.Crc32c, entry.metadata(), Unpooled.wrappedBuffer(entry.payload())));
    }

    void onReceipt(long sequenceId, boolean stored) {
        takeAnswered(sequenceId).complete(stored ? Answer.STORED : Answer.DUPLICATE);
    }

    void onSendError(long sequenceId, ServerError error, String message) {
        CompletableFuture<Answer> answer = takeAnswered(sequenceId);
        if (error == ServerError.ChecksumError) {
            answer.complete(Answer.CORRUPT);
        } else if (error == ServerError.NotAllowedError && message.contains("maximum message size")) {
            answer.complete(Answer.TOO_LARGE);
        } else {
            answer.completeExceptionally(PulsarErrors.translateSendError(error, message));
        }
    }

    private CompletableFuture<Answer> takeAnswered(long sequenceId) {
        Unanswered sent = unanswered.remove(sequenceId);
        if (sent == null) {
            throw new IllegalStateException("sequence id " + sequenceId + " is not in flight");
        }
        monitor.onAnswered(Objects.requireNonNull(connection), sent.bytes, sent.bytesAhead, sent.sentAt);
        return sent.answer;
    }

    /** The broker answers a request to close only after it has answered all entries. */
    @Override
    public CompletableFuture<?> close() {
        BrokerConnection broker = connection;
        if (broker == null) {
            end(closed());
        } else if (!closing) {
            closing = true;
            // A request to close can overtake the request to open inside the broker, which would leave the name in use.
            var unused =
                    opened.thenCompose(open -> requestClose(broker)).whenComplete((response, error) -> end(closed()));
        }
        return ended;
    }

    private CompletableFuture<?> requestClose(BrokerConnection broker) {
        if (ended.isDone()) {
            return ended;
        }
        long requestId = requestIds.getAsLong();
        return broker.request(requestId, Commands.newCloseProducer(id, requestId));
    }

    /** Ends the producer, so that the next one is opened at the topic's new cluster. */
    void migrateTo(String serviceUrl) {
        onMigrated.accept(serviceUrl);
        end(new UpstreamException(Scope.TOPIC_UNAVAILABLE, "the topic is migrating to another cluster"));
    }

    /** Fails all that still waits for the broker. */
    void end(UpstreamException cause) {
        if (!lost.complete(cause)) {
            return;
        }
        opened.completeExceptionally(cause);
        openRequest.completeExceptionally(cause);
        BrokerConnection broker = connection;
        if (broker != null) {
            broker.unregister(id);
            for (Unanswered sent : unanswered.values()) {
                monitor.onAbandoned(broker, sent.bytes);
                sent.answer.completeExceptionally(cause);
            }
            unanswered.clear();
        }
        ended.complete(null);
    }

    private static UpstreamException closed() {
        return new UpstreamException(Scope.TOPIC_UNAVAILABLE, "the topic's producer was closed");
    }
}
