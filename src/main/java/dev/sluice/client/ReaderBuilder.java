package dev.sluice.client;

import dev.sluice.message.internal.Names;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Settings for a {@link Reader}. */
public final class ReaderBuilder {
    private final SluiceClient client;
    private @Nullable String topic;
    /** The query parameter that says where to start. */
    private String start = "from=latest";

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
        start = id.equals(MessageId.earliest)
                ? "from=earliest"
                : id.equals(MessageId.latest) ? "from=latest" : "from=" + (id.position() + 1);
        return this;
    }

    /** Starts with the message at this position. */
    public ReaderBuilder startPosition(long position) {
        start = "from=" + position;
        return this;
    }

    /** Starts with the first stored message that was published at this time or later. */
    public ReaderBuilder startTime(long epochMillis) {
        start = "since=" + epochMillis;
        return this;
    }

    /** As in Pulsar, starts with the first stored message that is at most this old. The agent's clock decides. */
    public ReaderBuilder startMessageFromRollbackDuration(long age, TimeUnit unit) {
        start = "since=" + Duration.ofMillis(unit.toMillis(age));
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
        return Reader.start(client, topic, start, reconnectTimeoutMillis);
    }
}
