package dev.sluice.upstream;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.Message;
import dev.sluice.message.MessageFields;
import dev.sluice.message.Placement;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.RawMessageBuilder;
import dev.sluice.message.internal.text.SluiceHeaders;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Builds a stored message from an upstream message. The upstream message cannot be refused, so fields outside Sluice's
 * limits are clamped or dropped.
 */
public final class UpstreamMessageBuilder {
    private final RawMessageBuilder builder = new RawMessageBuilder();
    private int headers;
    private @Nullable String producer;
    private long sequenceId;

    /** The original event time of a message that an agent had to send with the current time. */
    private long originalEventTime = Message.UNSET;

    /** The value is not copied. */
    public UpstreamMessageBuilder(int partition, byte @Nullable [] key, byte @Nullable [] value) {
        builder.placement(new Placement.Partition(partition))
                .allocatedValue(value == null ? null : ByteBuffer.wrap(value));
        if (key != null) {
            builder.keyBytes(key);
        }
    }

    public void header(String name, byte @Nullable [] value) {
        if (name.equals(SluiceHeaders.ENCRYPTED)) {
            builder.encrypted(true);
        } else if (name.equals(SluiceHeaders.ORDERING_KEY) && value != null) {
            builder.orderingKey(value);
        } else if (name.equals(SluiceHeaders.EVENT_TIME)
                && value != null
                && new String(value, UTF_8).matches("\\d{1,15}")) {
            originalEventTime = Long.parseLong(new String(value, UTF_8));
        } else if (headers++ < MessageFields.MAX_HEADERS) {
            builder.rawHeader(name, value);
        }
    }

    public void sentBy(@Nullable String producer, long sequenceId) {
        this.producer = producer;
        this.sequenceId = sequenceId;
    }

    public StoredMessage build(long ledger, long position, long publishTime, long eventTime) {
        builder.eventTime(Math.max(
                0,
                Math.min(
                        MessageFields.MAX_TIME_MILLIS,
                        originalEventTime == Message.UNSET ? eventTime : originalEventTime)));
        if (producer != null && sequenceId >= 0) {
            builder.producer(producer).sequenceId(sequenceId);
        }
        return builder.buildStored(ledger, position, Math.max(0, publishTime));
    }
}
