package dev.sluice.client;

import dev.sluice.message.internal.Names;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Settings for a {@link Reader}. */
public final class ReaderBuilder {
    private final SluiceClient client;
    private @Nullable String topic;
    private String from = "latest";
    private long reconnectTimeoutMillis = 120_000;

    ReaderBuilder(SluiceClient client) {
        this.client = client;
    }

    public ReaderBuilder topic(String topicName) {
        topic = Names.check("topic", topicName);
        return this;
    }

    /** {@link MessageId#earliest}, {@link MessageId#latest} (the default) or, as in Pulsar, after a given message. */
    public ReaderBuilder startMessageId(MessageId id) {
        if (id.delayedId() != null) {
            throw new IllegalArgumentException("a delayed message has no position to start from");
        }
        from = id.equals(MessageId.earliest)
                ? "earliest"
                : id.equals(MessageId.latest) ? "latest" : Long.toString(id.position() + 1);
        return this;
    }

    /** Starts with the message at this position. */
    public ReaderBuilder startPosition(long position) {
        from = Long.toString(position);
        return this;
    }

    /** How long to keep reconnecting while the agent is unreachable. By default two minutes; 0 is for ever. */
    public ReaderBuilder reconnectTimeout(long timeout, TimeUnit unit) {
        reconnectTimeoutMillis = unit.toMillis(timeout);
        return this;
    }

    /** Connects, so that a reader from the latest message misses nothing that is sent after this returns. */
    public Reader create() throws SluiceException {
        if (topic == null) {
            throw new IllegalStateException("a reader needs a topic");
        }
        return Reader.start(client, topic, from, reconnectTimeoutMillis);
    }
}
