package dev.sluice.message;

/** Builds {@link Message}s. */
public final class MessageBuilder extends MessageFields<MessageBuilder> {
    public MessageBuilder() {}

    @Override
    protected MessageBuilder self() {
        return this;
    }
}
