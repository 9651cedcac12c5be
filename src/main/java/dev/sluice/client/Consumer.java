package dev.sluice.client;

import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.LocalId;
import dev.sluice.message.internal.text.Urls;
import java.util.Locale;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Receives a topic's messages in order, for a subscription whose position the agent keeps. Each message comes at least
 * once: after a reconnect, or to the next consumer, the unacknowledged ones come again. If the subscription has missed
 * messages, one receive throws {@link SluiceException.Gap}, and the next continues. Thread-safe.
 */
public final class Consumer<T> implements SluiceClient.Resource {
    private static final long REQUEST_TIMEOUT_MILLIS = 30_000;

    private final SluiceClient client;
    private final ConsumerBuilder.Options<T> options;
    private final AckSender acks;
    private final ReceiverQueue queue;
    private final AtomicBoolean closed = new AtomicBoolean();

    /** Keeps a reconnect from overtaking the request with which a closed consumer leaves. */
    private final Object connecting = new Object();

    /** Lets a new connection replace one whose loss the agent has not noticed. */
    private final String name = UUID.randomUUID().toString();

    private Consumer(SluiceClient client, ConsumerBuilder.Options<T> options) {
        this.client = client;
        this.options = options;
        this.acks = new AckSender(client.http(), options.topic(), options.subscription());
        this.queue = new ReceiverQueue(acks.tracker);
    }

    static <T> Consumer<T> subscribe(SluiceClient client, ConsumerBuilder.Options<T> options) throws SluiceException {
        Consumer<T> consumer = new Consumer<>(client, options);
        consumer.newFetcher()
                .start(consumer.connect(
                        "from=" + options.initialPosition().name().toLowerCase(Locale.ROOT)));
        consumer.acks.start();
        client.resources.add(consumer);
        return consumer;
    }

    public String getTopic() {
        return options.topic();
    }

    public String getSubscription() {
        return options.subscription();
    }

    /** Waits for the next message. */
    public ConsumerMessage<T> receive() throws SluiceException {
        return Objects.requireNonNull(receive(Long.MAX_VALUE, TimeUnit.NANOSECONDS));
    }

    /** Returns the next message, or null if none arrives in time. */
    public @Nullable ConsumerMessage<T> receive(long timeout, TimeUnit unit) throws SluiceException {
        StoredMessage message = queue.take(unit.toNanos(timeout));
        return message == null ? null : new ConsumerMessage<>(message, options);
    }

    /** The futures complete in the order of the calls. One that is cancelled or has timed out takes no message. */
    public CompletableFuture<ConsumerMessage<T>> receiveAsync() {
        return queue.takeAsync(message -> new ConsumerMessage<>(message, options));
    }

    /** Returns whether the topic has a message that this consumer has not received. A standby waits for its turn. */
    public boolean hasMessageAvailable() throws SluiceException {
        return queue.hasAvailable(() -> client.topicEnd(options.topic(), options.reconnectTimeoutMillis()));
    }

    public void acknowledge(ConsumerMessage<?> message) throws SluiceException {
        acknowledge(message.getMessageId());
    }

    /**
     * Acknowledges one message, without waiting for the agent. The agent keeps only the position of the oldest
     * unacknowledged message, so the next consumer gets all messages from there on.
     */
    public void acknowledge(MessageId id) throws SluiceException {
        checkOpen();
        acks.tracker.acknowledge(id.localId());
    }

    public void acknowledgeCumulative(ConsumerMessage<?> message) throws SluiceException {
        acknowledgeCumulative(message.getMessageId());
    }

    /** Acknowledges a message and all before it, without waiting for the agent. */
    public void acknowledgeCumulative(MessageId id) throws SluiceException {
        checkOpen();
        acks.tracker.acknowledgeCumulative(id.localId());
    }

    /** Waits until the agent has synced the position that the acknowledgments so far have reached. */
    public void flushAcknowledgments() throws SluiceException {
        Retry.withTimeout(REQUEST_TIMEOUT_MILLIS, this::tryToFlush);
    }

    /** Makes the unacknowledged messages come again. */
    public void redeliverUnacknowledgedMessages() throws SluiceException {
        restartAfter(() -> true);
    }

    /**
     * Moves the subscription to {@link MessageId#earliest}, to {@link MessageId#latest} or, as in Pulsar, behind a
     * message.
     *
     * @throws SluiceException.Gap if the store never had the message. The subscription is then not moved.
     */
    public void seek(MessageId id) throws SluiceException {
        reset(id.equals(MessageId.earliest) ? "earliest" : findPosition(id.startParameter(options.seekInclusive())));
    }

    /** Moves the subscription to the first stored message that was published at this time or later. */
    public void seek(long epochMillis) throws SluiceException {
        reset(findPosition("since=" + epochMillis));
    }

    /** Closes this consumer, and deletes the subscription with its positions in all topics. */
    public void unsubscribe() throws SluiceException {
        close();
        client.http().call("DELETE", subscriptionPath());
    }

    /** Saves the acknowledgments, and lets the next consumer have the subscription. */
    @Override
    public void close() throws SluiceException {
        close(REQUEST_TIMEOUT_MILLIS, TimeUnit.MILLISECONDS);
    }

    /**
     * As {@link #close()}, which waits for the agent for 30 seconds. Messages whose acknowledgment is not saved come
     * again.
     */
    @Override
    public void close(long timeout, TimeUnit unit) throws SluiceException {
        if (closed.getAndSet(true)) {
            return;
        }
        client.resources.remove(this);
        queue.close("consumer");
        acks.stop();
        long millis = Math.max(1, unit.toMillis(timeout));
        // On this thread, a request that hangs would outlast the timeout.
        if (!Futures.await(
                Futures.runAsync(() -> leave(millis)).completeOnTimeout(false, millis, TimeUnit.MILLISECONDS))) {
            throw new SluiceException.Unreachable(
                    "the agent did not answer within " + millis + " ms, so acknowledged messages may come again", null);
        }
    }

    public CompletableFuture<@Nullable Void> closeAsync() {
        return Futures.runAsyncVoid(this::close);
    }

    private boolean leave(long timeoutMillis) throws SluiceException {
        Retry.withTimeout(timeoutMillis, this::tryToFlush);
        String path = "/v1/topics/" + options.topic() + "/consumers/" + name;
        synchronized (connecting) {
            try {
                client.http().call("DELETE", path + "?subscription=" + Urls.escape(options.subscription()));
            } catch (SluiceException e) {
                // The connection closes within seconds, which frees the subscription too.
            }
        }
        return true;
    }

    private boolean tryToFlush() throws SluiceException {
        acks.flush();
        return true;
    }

    private String findPosition(String start) throws SluiceException {
        PageStream probe = Retry.withTimeout(
                REQUEST_TIMEOUT_MILLIS, () -> PageStream.open(client.http(), options.topic(), "limit=0&" + start));
        probe.close();
        LocalId unknownId = probe.first().unknownId();
        if (unknownId != null) {
            throw new SluiceException.Gap(unknownId, probe.first().next());
        }
        return Long.toString(probe.first().next());
    }

    private void reset(String target) throws SluiceException {
        restartAfter(() ->
                client.http().call("POST", subscriptionPath() + "/reset?topic=" + options.topic() + "&to=" + target));
    }

    /**
     * Drops what was fetched, makes the request, and reads from the subscription's position, even if the request fails.
     */
    private synchronized void restartAfter(AgentCall<?> request) throws SluiceException {
        checkOpen();
        PageFetcher fetcher = newFetcher();
        try {
            Retry.withTimeout(REQUEST_TIMEOUT_MILLIS, request);
        } finally {
            fetcher.startByReconnecting();
        }
    }

    private PageFetcher newFetcher() {
        return new PageFetcher(queue, fetched -> reconnect(), options.reconnectTimeoutMillis());
    }

    /** The id lets the agent report another history, and is where the subscription starts if it has been deleted. */
    private PageStream reconnect() throws SluiceException {
        synchronized (connecting) {
            checkOpen();
            acks.flush();
            LocalId lastSeen = acks.tracker.lastSeen();
            return connect(lastSeen == null ? "from=earliest" : "after=" + lastSeen);
        }
    }

    private PageStream connect(String start) throws SluiceException {
        return PageStream.open(
                client.http(),
                options.topic(),
                "follow=true&subscription=" + Urls.escape(options.subscription()) + "&consumer=" + name + "&failover="
                        + (options.type() == SubscriptionType.Failover) + "&stallTimeout="
                        + options.stallTimeoutMillis() + "ms&" + start);
    }

    private String subscriptionPath() {
        return "/v1/subscriptions/" + Urls.escape(options.subscription());
    }

    private void checkOpen() throws SluiceException {
        if (closed.get()) {
            throw new SluiceException("the consumer is closed", null);
        }
    }
}
