package dev.sluice.table;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.forward.Stamps;
import dev.sluice.message.Message;
import dev.sluice.message.MessageBuilder;
import dev.sluice.message.MessageFields;
import dev.sluice.message.Placement;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.Times;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Builds a row from an upstream's message. That message is a fact, so what breaks Sluice's rules is bent to them. */
public final class Foreign {
    private final MessageBuilder builder = Message.builder();
    private int headers;
    private @Nullable String producer;
    private long sequenceId;

    /** The event time of a message that an agent had to send with the present time. */
    private long originalTime = Message.UNSET;

    /** The value is not copied. */
    public Foreign(int partition, byte @Nullable [] key, byte @Nullable [] value) {
        builder.placement(new Placement.Partition(partition))
                .allocatedValue(value == null ? null : ByteBuffer.wrap(value));
        if (key != null) {
            builder.keyBytes(key);
        }
    }

    public void header(String name, byte @Nullable [] value) {
        if (name.equals(Stamps.ENCRYPTED)) {
            builder.encrypted(true);
        } else if (name.equals(Stamps.ORDERING_KEY) && value != null) {
            builder.orderingKey(value);
        } else if (name.equals(Stamps.EVENT_TIME) && value != null && new String(value, UTF_8).matches("\\d{1,15}")) {
            originalTime = Long.parseLong(new String(value, UTF_8));
        } else if (headers++ < MessageFields.MAX_HEADERS) {
            builder.foreignHeader(name, value);
        }
    }

    public void sentBy(@Nullable String producer, long sequenceId) {
        this.producer = producer;
        this.sequenceId = sequenceId;
    }

    public StoredMessage build(long ledger, long position, long publishTime, long eventTime) {
        builder.eventTime(
                Math.max(0, Math.min(Times.MAX_MILLIS, originalTime == Message.UNSET ? eventTime : originalTime)));
        MessageBuilder whole =
                producer == null || sequenceId < 0 ? builder : builder.build().from(producer, sequenceId).toBuilder();
        return whole.buildStored(ledger, position, Math.max(0, publishTime));
    }
}
