package dev.sluice.message;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Builds {@link Message}s. The setters declared here are for Sluice's own use. */
public final class MessageBuilder extends MessageFields<MessageBuilder> {
    public MessageBuilder() {}

    /** Adds a header as Kafka's or Pulsar's protocol brought it: of any name, and not copied. */
    public MessageBuilder foreignHeader(String name, byte @Nullable [] bytes) {
        add(new Header(name, bytes));
        return this;
    }

    /** Sets the key and the value as a protocol brought them. The builder then owns both. */
    public MessageBuilder foreignContent(byte @Nullable [] foreignKey, @Nullable ByteBuffer foreignValue) {
        key = foreignKey;
        value = foreignValue;
        return this;
    }

    public MessageBuilder placement(@Nullable Placement where) {
        placement = where;
        return this;
    }

    public MessageBuilder encrypted(boolean sealed) {
        encrypted = sealed;
        return this;
    }

    /** A message that has its place already, in a log or in an upstream's partition. */
    public StoredMessage buildStored(long runId, long position, long publishTime) {
        return new StoredMessage(this, runId, position, publishTime);
    }

    @Override
    protected MessageBuilder self() {
        return this;
    }
}
