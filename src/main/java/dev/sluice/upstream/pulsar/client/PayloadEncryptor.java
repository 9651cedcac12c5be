package dev.sluice.upstream.pulsar.client;

import dev.sluice.config.EncryptionKeys;
import java.security.GeneralSecurityException;
import java.security.Key;
import java.security.SecureRandom;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import javax.crypto.Cipher;
import javax.crypto.spec.SecretKeySpec;
import org.apache.pulsar.common.api.proto.MessageMetadata;

/** Encrypts payloads with a data key, which each entry carries wrapped for every public key. Not thread-safe. */
final class PayloadEncryptor {
    /** The same as in the stock producer. */
    private static final long DATA_KEY_LIFETIME_NANOS = TimeUnit.HOURS.toNanos(4);

    private final SecureRandom random = new SecureRandom();
    private final List<WrappingKey> publicKeys;
    private final Map<String, byte[]> wrappedDataKeys = new TreeMap<>();
    private Key dataKey;
    private long dataKeyCreatedAt;

    PayloadEncryptor(EncryptionKeys settings) {
        publicKeys = settings.publicKeys().entrySet().stream()
                .map(key -> WrappingKey.readPublic(key.getKey(), key.getValue()))
                .toList();
        dataKey = newDataKey();
    }

    /** Returns the ciphertext, and adds what a consumer needs for decrypting to the metadata. */
    byte[] encrypt(byte[] payload, MessageMetadata metadata) {
        if (System.nanoTime() - dataKeyCreatedAt > DATA_KEY_LIFETIME_NANOS) {
            dataKey = newDataKey();
        }
        byte[] iv = randomBytes(PayloadCipher.IV_BYTES);
        metadata.setEncryptionParam(iv);
        wrappedDataKeys.forEach(
                (name, key) -> metadata.addEncryptionKey().setKey(name).setValue(key));
        try {
            return PayloadCipher.create(Cipher.ENCRYPT_MODE, dataKey, iv).doFinal(payload);
        } catch (GeneralSecurityException e) {
            throw PulsarErrors.translate(e);
        }
    }

    private Key newDataKey() {
        byte[] secret = randomBytes(PayloadCipher.KEY_BITS / Byte.SIZE);
        try {
            for (WrappingKey key : publicKeys) {
                wrappedDataKeys.put(key.name, key.wrap(secret, random));
            }
        } catch (GeneralSecurityException e) {
            throw PulsarErrors.translate(e);
        }
        dataKeyCreatedAt = System.nanoTime();
        return new SecretKeySpec(secret, "AES");
    }

    private byte[] randomBytes(int count) {
        byte[] bytes = new byte[count];
        random.nextBytes(bytes);
        return bytes;
    }
}
