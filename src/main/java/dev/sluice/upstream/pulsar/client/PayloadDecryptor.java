package dev.sluice.upstream.pulsar.client;

import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.Key;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import javax.crypto.Cipher;
import javax.crypto.spec.SecretKeySpec;
import org.apache.pulsar.common.api.proto.MessageMetadata;
import org.jspecify.annotations.Nullable;

/**
 * Decrypts payloads. Tries each private key against every wrapped key, so that private keys need no names. Not
 * thread-safe.
 */
public final class PayloadDecryptor {
    private static final int MAX_DATA_KEYS = 1_000;

    private final List<WrappingKey> privateKeys;
    private final Map<ByteBuffer, Key> dataKeysByWrapped = new HashMap<>();

    public PayloadDecryptor(List<WrappingKey> privateKeys) {
        this.privateKeys = privateKeys;
    }

    /** Returns the plain payload, or null if no key fits or the entry has been altered. */
    public @Nullable ByteBuffer decrypt(MessageMetadata metadata, ByteBuffer encrypted) {
        Key dataKey = dataKey(metadata);
        if (dataKey == null) {
            return null;
        }
        try {
            ByteBuffer plain = ByteBuffer.allocate(encrypted.remaining());
            PayloadCipher.create(Cipher.DECRYPT_MODE, dataKey, metadata.getEncryptionParam())
                    .doFinal(encrypted, plain);
            return plain.flip();
        } catch (GeneralSecurityException | IllegalStateException altered) {
            return null;
        }
    }

    private @Nullable Key dataKey(MessageMetadata metadata) {
        if (dataKeysByWrapped.size() >= MAX_DATA_KEYS) {
            dataKeysByWrapped.clear();
        }
        List<ByteBuffer> offered = metadata.getEncryptionKeysList().stream()
                .map(key -> ByteBuffer.wrap(key.getValue()))
                .toList();
        return Stream.concat(offered.stream().filter(dataKeysByWrapped::containsKey), offered.stream())
                .map(wrapped -> dataKeysByWrapped.computeIfAbsent(wrapped, this::unwrap))
                .filter(Objects::nonNull)
                .findFirst()
                .orElse(null);
    }

    private @Nullable Key unwrap(ByteBuffer wrapped) {
        return privateKeys.stream()
                .flatMap(key -> key.unwrap(wrapped.array()).stream())
                .map(bytes -> new SecretKeySpec(bytes, "AES"))
                .findFirst()
                .orElse(null);
    }
}
