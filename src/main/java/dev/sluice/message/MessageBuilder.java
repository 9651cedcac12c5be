package dev.sluice.message;

/** Builds {@link Message}s. {@link MessageFields} has the setters. */
public final class MessageBuilder extends MessageFields<MessageBuilder> {
    public MessageBuilder() {}
}
