package dev.sluice.upstream.pulsar.mirror;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.config.EncryptionKeys;
import dev.sluice.upstream.pulsar.client.PayloadDecryptor;
import dev.sluice.upstream.pulsar.client.WrappingKey;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.zip.CRC32;
import org.jspecify.annotations.Nullable;

/** Decrypts a mirror's entries, and keeps track of those for which it has no key. */
final class EntryDecryptor {
    private final EncryptionKeys settings;
    private final String failureAction;
    private final MirrorCheckpoint checkpoint;

    private List<WrappingKey> keys = List.of();
    private PayloadDecryptor decryptor = new PayloadDecryptor(keys);
    private long failures;

    EntryDecryptor(EncryptionKeys settings, String failureAction, MirrorCheckpoint checkpoint) {
        this.settings = settings;
        this.failureAction = failureAction;
        this.checkpoint = checkpoint;
    }

    /** Reloads the keys, and returns whether they have changed since a message was withheld as undecryptable. */
    boolean hasNewKeys() {
        keys = settings.privateKeys().stream().map(WrappingKey::readPrivate).toList();
        decryptor = new PayloadDecryptor(keys);
        return checkpoint.failedKeysFingerprint != 0 && checkpoint.failedKeysFingerprint != fingerprint();
    }

    /** Returns the entry's payload in plain, or null if no key fits. */
    @Nullable
    ByteBuffer decrypt(ReceivedEntry entry) {
        return entry.metadata.getEncryptionKeysCount() == 0
                ? entry.payload
                : decryptor.decrypt(entry.metadata, entry.payload.duplicate());
    }

    /** Counts an entry that no key fits, and returns whether its ciphertext becomes a row. */
    boolean onFailure(ReceivedEntry entry) {
        if (ChunkedMessages.isChunk(entry.metadata) && !ChunkedMessages.isLastChunk(entry.metadata)) {
            return false;
        }
        failures += entry.metadata.getNumMessagesInBatch();
        if (failureAction.equals("fail")) {
            checkpoint.failedKeysFingerprint = fingerprint();
        }
        return failureAction.equals("consume");
    }

    long takeFailures() {
        long taken = failures;
        failures = 0;
        return taken;
    }

    private long fingerprint() {
        CRC32 sum = new CRC32();
        sum.update(failureAction.getBytes(UTF_8));
        keys.forEach(key -> sum.update(key.pem));
        return sum.getValue() + 1;
    }
}
