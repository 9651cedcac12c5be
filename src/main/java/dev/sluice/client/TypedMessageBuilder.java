package dev.sluice.client;

import dev.sluice.message.MessageFields;
import java.util.concurrent.CompletableFuture;

/** Builds a message, and sends it with the producer that created this builder. */
public final class TypedMessageBuilder extends MessageFields<TypedMessageBuilder> {
    private final Producer producer;

    TypedMessageBuilder(Producer producer) {
        this.producer = producer;
    }

    public MessageId send() throws SluiceException {
        return producer.send(build());
    }

    public CompletableFuture<MessageId> sendAsync() {
        return producer.sendAsync(build());
    }
}
