package dev.sluice.client;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.text.Text;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.Key;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import org.jspecify.annotations.Nullable;

/**
 * Decrypts payloads that a {@link Producer} encrypted, whether they are read from the agent or from a cluster.
 * Thread-safe.
 */
public final class Decryptor {
    private static final int MAX_CACHED_DATA_KEYS = 10_000;

    private final CryptoKeyReader keys;

    /**
     * Unwrapped data keys, by their wrapped form. Unwrapping takes a thousand times as long as decrypting a payload.
     */
    private final Map<ByteBuffer, Key> dataKeys = new ConcurrentHashMap<>();

    public Decryptor(CryptoKeyReader keys) {
        this.keys = keys;
    }

    /** Returns the plaintext of an encrypted payload. The message's key is needed because it is authenticated too. */
    public byte[] decrypt(byte @Nullable [] messageKey, byte[] envelope) throws SluiceException {
        try {
            ByteReader in = new ByteReader(envelope);
            if (in.fixed(1) != Encryptor.VERSION) {
                throw new GeneralSecurityException("it was not encrypted by this version of the library");
            }
            Key dataKey = dataKey(in.list(() -> Map.entry(in.text(), in.sized())));
            byte[] rest = in.rest();
            Cipher cipher = Cipher.getInstance(Encryptor.DATA_CIPHER);
            cipher.init(
                    Cipher.DECRYPT_MODE,
                    dataKey,
                    new GCMParameterSpec(Encryptor.TAG_BITS, rest, 0, Encryptor.IV_BYTES));
            cipher.updateAAD(Objects.requireNonNullElse(messageKey, new byte[0]));
            return cipher.doFinal(rest, Encryptor.IV_BYTES, rest.length - Encryptor.IV_BYTES);
        } catch (GeneralSecurityException | IllegalArgumentException e) {
            throw new SluiceException("the message cannot be decrypted: " + e.getMessage(), e);
        }
    }

    private Key dataKey(List<Map.Entry<String, byte[]>> wrapped) throws GeneralSecurityException {
        for (Map.Entry<String, byte[]> entry : wrapped) {
            Key known = dataKeys.get(ByteBuffer.wrap(entry.getValue()));
            if (known != null) {
                return known;
            }
        }
        List<String> failures = new ArrayList<>();
        for (Map.Entry<String, byte[]> entry : wrapped) {
            try {
                return unwrap(entry.getKey(), entry.getValue());
            } catch (GeneralSecurityException | IOException | RuntimeException e) {
                failures.add("key " + Text.quote(entry.getKey()) + ": " + e);
            }
        }
        throw new GeneralSecurityException(String.join("; ", failures));
    }

    private Key unwrap(String name, byte[] wrapped) throws GeneralSecurityException, IOException {
        byte[] pem = keys.getPrivateKey(name);
        if (pem == null) {
            throw new IOException("there is no private key of that name");
        }
        Cipher wrapping = Cipher.getInstance(Encryptor.KEY_WRAP_CIPHER);
        wrapping.init(Cipher.UNWRAP_MODE, RsaKeys.privateKey(pem));
        Key dataKey = wrapping.unwrap(wrapped, "AES", Cipher.SECRET_KEY);
        if (dataKeys.size() >= MAX_CACHED_DATA_KEYS) {
            dataKeys.clear();
        }
        dataKeys.put(ByteBuffer.wrap(wrapped), dataKey);
        return dataKey;
    }
}
