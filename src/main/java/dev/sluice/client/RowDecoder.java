package dev.sluice.client;

import dev.sluice.message.StoredMessage;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Turns the agent's rows into {@link TableMessage}s, and decrypts them if necessary. */
record RowDecoder<T>(Schema<T> schema, Decryptor decryptor, ConsumerCryptoFailureAction onFailure) {
    /** Returns null if the row is to be discarded, and throws if it is to be withheld. */
    @Nullable
    TableMessage<T> decode(StoredMessage row) throws SluiceException {
        byte[] data = Objects.requireNonNull(row.getData());
        try {
            return new TableMessage<>(
                    row, row.isEncrypted() ? decryptor.decrypt(row.getKeyBytes(), data) : data, schema);
        } catch (SluiceException e) {
            return switch (onFailure) {
                case FAIL -> throw e;
                case DISCARD -> null;
                case CONSUME -> new TableMessage<>(row, data, schema);
            };
        }
    }
}
