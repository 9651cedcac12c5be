package dev.sluice.upstream.pulsar.client;

import dev.sluice.config.ClusterSettings;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.UpstreamException.Scope;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.apache.pulsar.client.impl.ClientCnx;
import org.apache.pulsar.client.impl.conf.ClientConfigurationData;
import org.apache.pulsar.client.impl.metrics.InstrumentProvider;
import org.apache.pulsar.client.util.TimedCompletableFuture;
import org.apache.pulsar.common.api.proto.BaseCommand;
import org.apache.pulsar.common.api.proto.CommandAuthChallenge;
import org.apache.pulsar.common.api.proto.CommandCloseConsumer;
import org.apache.pulsar.common.api.proto.CommandCloseProducer;
import org.apache.pulsar.common.api.proto.CommandConnected;
import org.apache.pulsar.common.api.proto.CommandError;
import org.apache.pulsar.common.api.proto.CommandMessage;
import org.apache.pulsar.common.api.proto.CommandSendError;
import org.apache.pulsar.common.api.proto.CommandSendReceipt;
import org.apache.pulsar.common.api.proto.CommandTopicMigrated;
import org.apache.pulsar.common.api.proto.ServerError;
import org.apache.pulsar.common.protocol.Commands;
import org.jspecify.annotations.Nullable;

/**
 * The stock client's connection, which carries {@link BrokerProducer}s and {@link BrokerConsumer}s, checks what the
 * broker claims, and knows why it has ended. Confined to the I/O thread.
 */
final class BrokerConnection extends ClientCnx {

    final SocketProgress progress;

    private final ClusterSettings cluster;
    private final boolean usesTls;
    private final ClusterAuthentication login;
    private final Map<Long, BrokerProducer> producers = new HashMap<>();
    private final Queue<CompletableFuture<?>> unansweredPings = new ArrayDeque<>();

    private final Map<Long, BrokerConsumer> ownConsumers = new HashMap<>();
    /** Runs when the socket is connected, and the TLS handshake and the login are about to begin. */
    private final Consumer<BrokerConnection> onConnected;

    private int maxEntryBytes = Commands.DEFAULT_MAX_MESSAGE_SIZE;
    private String address = "the broker";
    private @Nullable InetSocketAddress peer;
    private boolean loggedIn;
    private @Nullable UpstreamException failure;

    BrokerConnection(
            ClusterSettings cluster,
            ClientConfigurationData config,
            ClusterAuthentication login,
            InstrumentProvider metrics,
            EventLoop loop,
            SocketProgress progress,
            Consumer<BrokerConnection> onConnected) {
        super(metrics, config, loop);
        this.cluster = cluster;
        this.usesTls = config.isUseTls();
        this.login = login;
        this.progress = progress;
        this.onConnected = onConnected;
    }

    boolean isLoggedIn() {
        return loggedIn;
    }

    boolean isOpen() {
        return failure == null;
    }

    boolean isSameBrokerAs(BrokerConnection other) {
        return Objects.equals(ctx.channel().remoteAddress(), other.ctx.channel().remoteAddress())
                && Objects.equals(proxyToTargetBrokerAddress, other.proxyToTargetBrokerAddress);
    }

    String address() {
        return address;
    }

    int maxEntryBytes() {
        return maxEntryBytes;
    }

    /** Returns whether the broker owes an answer to anything but an entry. */
    boolean awaitsResponse() {
        return !loggedIn || !pendingRequests.isEmpty() || awaitsPong();
    }

    boolean awaitsPong() {
        return !unansweredPings.isEmpty();
    }

    /** Completes once the broker has read all that was written before, or the connection has ended. */
    CompletableFuture<?> ping() {
        CompletableFuture<?> answered = new CompletableFuture<>();
        if (!isOpen()) {
            answered.complete(null);
            return answered;
        }
        unansweredPings.add(answered);
        if (loggedIn) {
            var unused = sendPing();
        }
        return answered;
    }

    /** Sends a command, and returns the response as the stock client presents it. */
    CompletableFuture<?> request(long requestId, ByteBuf command) {
        TimedCompletableFuture<Object> response = new TimedCompletableFuture<>();
        write(command);
        if (failure != null) {
            response.completeExceptionally(failure);
        } else {
            pendingRequests.put(requestId, response);
            // The broker does not answer if it closes the producer first. The caller then completes the future.
            var unused = response.whenComplete((result, error) -> pendingRequests.remove(requestId));
        }
        return response;
    }

    /** A write that fails ends the connection, which fails all that waits for an answer. */
    void write(Object command) {
        var unused = ctx.writeAndFlush(command).addListener(written -> {
            if (!written.isSuccess()) {
                close();
            }
        });
    }

    void register(long producerId, BrokerProducer producer) {
        producers.put(producerId, producer);
    }

    void register(long consumerId, BrokerConsumer consumer) {
        ownConsumers.put(consumerId, consumer);
    }

    /** A client's producers and consumers have their ids from one counter. */
    void unregister(long id) {
        producers.remove(id);
        ownConsumers.remove(id);
    }

    /** Ends the connection with a reset, so that the kernel does not go on using the link for unsent bytes. */
    void abort(UpstreamException cause) {
        if (failure == null) {
            failure = cause;
            if (loggedIn) {

                discardUnsentOnClose();
            }
            closeWithException(cause);
        }
    }

    void discardUnsentOnClose() {
        if (ctx.channel().isOpen()) {
            ctx.channel().config().setOption(ChannelOption.SO_LINGER, 0);
        }
    }

    @Override
    public void channelActive(ChannelHandlerContext context) throws Exception {
        peer = (InetSocketAddress) context.channel().remoteAddress();
        address = remoteHostName + ":" + peer.getPort();
        super.channelActive(context);
        onConnected.accept(this);
    }

    @Override
    protected void messageReceived(BaseCommand command) {
        if (command.getType() == BaseCommand.Type.PONG && awaitsPong()) {
            unansweredPings.remove().complete(null);
        }
    }

    @Override
    protected void handleConnected(CommandConnected connected) {
        if (connected.hasMaxMessageSize()) {
            maxEntryBytes = connected.getMaxMessageSize() > 0 ? connected.getMaxMessageSize() : maxEntryBytes;
            // The stock client accepts frames of up to this size.
            connected.setMaxMessageSize(Math.min(maxEntryBytes, ResponseLimits.MAX_BYTES));
        }
        loggedIn = true;
        for (int deferred = unansweredPings.size(); deferred > 0; deferred--) {
            var unused = sendPing();
        }
        super.handleConnected(connected);
    }

    /** The broker asks for a new token once the old one has expired, and serves the connection meanwhile. */
    @Override
    protected void handleAuthChallenge(CommandAuthChallenge command) {
        // The decoder reuses the command for the next frame.
        CommandAuthChallenge challenge = new CommandAuthChallenge().copyFrom(command);
        var unused = login.prepare()
                .whenCompleteAsync(
                        (prepared, error) -> {
                            if (error == null) {
                                super.handleAuthChallenge(challenge);
                            } else {
                                abort(PulsarErrors.translate(error));
                            }
                        },
                        ctx.executor());
    }

    @Override
    protected void handleError(CommandError error) {
        if (error.getError() == ServerError.AuthenticationError) {
            abort(login.refused(error.getMessage()));
        } else {
            super.handleError(error);
        }
    }

    @Override
    protected void handleSendReceipt(CommandSendReceipt receipt) {
        boolean stored = receipt.hasMessageId() && receipt.getMessageId().getLedgerId() >= 0;
        long lastSequenceId = Math.max(receipt.getSequenceId(), receipt.getHighestSequenceId());
        withProducer(receipt.getProducerId(), producer -> producer.onReceipt(lastSequenceId, stored));
    }

    @Override
    protected void handleSendError(CommandSendError error) {
        withProducer(
                error.getProducerId(),
                producer -> producer.onSendError(error.getSequenceId(), error.getError(), error.getMessage()));
    }

    @Override
    protected void handleCloseProducer(CommandCloseProducer command) {
        withProducer(
                command.getProducerId(),
                producer -> producer.end(
                        new UpstreamException(Scope.TOPIC_UNAVAILABLE, "the broker has closed the topic's producer")));
    }

    @Override
    protected void handleTopicMigrated(CommandTopicMigrated command) {
        long id = command.getResourceId();
        if (usesTls ? command.hasBrokerServiceUrlTls() : command.hasBrokerServiceUrl()) {
            String url = usesTls ? command.getBrokerServiceUrlTls() : command.getBrokerServiceUrl();
            withProducer(id, producer -> producer.migrateTo(url));
            withConsumer(id, consumer -> consumer.end(new TopicMigratedException(url)));
        } else {
            UpstreamException cause = new UpstreamException(
                    Scope.TOPIC,
                    "the topic has migrated to a cluster that has no address " + (usesTls ? "with" : "without")
                            + " TLS; change " + cluster.key("servers"));
            withProducer(id, producer -> producer.end(cause));
            withConsumer(id, consumer -> consumer.end(cause));
        }
    }

    private void withProducer(long producerId, Consumer<BrokerProducer> action) {
        BrokerProducer producer = producers.get(producerId);
        if (producer != null) {
            action.accept(producer);
        }
    }

    @Override
    protected void handleMessage(CommandMessage command, ByteBuf entry) {
        withConsumer(command.getConsumerId(), consumer -> consumer.onEntry(Position.of(command.getMessageId()), entry));
    }

    @Override
    protected void handleCloseConsumer(CommandCloseConsumer command) {
        withConsumer(
                command.getConsumerId(),
                consumer -> consumer.end(
                        new UpstreamException(Scope.TOPIC_UNAVAILABLE, "the broker has closed the topic's consumer")));
    }

    private void withConsumer(long consumerId, Consumer<BrokerConsumer> action) {
        BrokerConsumer consumer = ownConsumers.get(consumerId);
        // Frames that were read together with one that has failed still arrive here, and must not follow a gap.
        if (consumer != null && isOpen()) {
            action.accept(consumer);
        }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable error) {
        if (mayLackTls()) {
            var unused = context.close();
            return;
        }
        if (!loggedIn && usesTls && progress.peerSpeaksTls() && DisconnectDiagnosis.isTlsFailure(error)) {
            // Passed on untranslated, because a check gives advice on the certificates from it.
            closeWithException(error);
        }
        abort(diagnosis().of(error));
        var unused = context.close();
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        if (!mayLackTls()) {
            end(context, failure != null ? failure : diagnosis().ofClose());
            return;
        }
        failure = diagnosis().ofClose();
        var unused = diagnosis()
                .ofUnansweredHandshake(Objects.requireNonNull(peer))
                .thenAcceptAsync(cause -> end(context, cause), context.executor());
    }

    private DisconnectDiagnosis diagnosis() {
        return new DisconnectDiagnosis(cluster, usesTls, address, progress, loggedIn);
    }

    /** Returns whether a connection that ends now has had no answer at all to its TLS handshake. */
    private boolean mayLackTls() {
        return usesTls && peer != null && failure == null && !progress.hasRead();
    }

    private void end(ChannelHandlerContext context, UpstreamException cause) {
        failure = cause;
        closeWithException(cause);
        List.copyOf(producers.values()).forEach(producer -> producer.end(cause));
        List.copyOf(ownConsumers.values()).forEach(consumer -> consumer.end(cause));
        pendingRequests.values().forEach(request -> request.completeExceptionally(cause));
        while (awaitsPong()) {
            unansweredPings.remove().complete(null);
        }
        try {
            super.channelInactive(context);
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }
}
