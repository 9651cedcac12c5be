package dev.sluice.client;

import dev.sluice.message.ByteReader;
import dev.sluice.message.Text;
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

/** Opens what an encrypting {@link Producer} has sealed, wherever it has got to. Thread-safe. */
public final class Decryptor {
    private static final int MAX_DATA_KEYS = 10_000;

    private final CryptoKeyReader keys;

    /** Unwrapping takes a thousand times as long as the rest. */
    private final Map<ByteBuffer, Key> dataKeys = new ConcurrentHashMap<>();

    public Decryptor(CryptoKeyReader keys) {
        this.keys = keys;
    }

    /** The payload of a message with this key, in plain. */
    public byte[] decrypt(byte @Nullable [] messageKey, byte[] envelope) throws SluiceException {
        try {
            ByteReader in = new ByteReader(envelope);
            if (in.fixed(1) != Sealer.VERSION) {
                throw new GeneralSecurityException("it was not encrypted by this version of the library");
            }
            Key dataKey = dataKey(in.list(() -> Map.entry(in.text(), in.sized())));
            byte[] rest = in.rest();
            Cipher cipher = Cipher.getInstance(Sealer.CIPHER);
            cipher.init(Cipher.DECRYPT_MODE, dataKey, new GCMParameterSpec(Sealer.TAG_BITS, rest, 0, Sealer.IV_BYTES));
            cipher.updateAAD(Objects.requireNonNullElse(messageKey, new byte[0]));
            return cipher.doFinal(rest, Sealer.IV_BYTES, rest.length - Sealer.IV_BYTES);
        } catch (GeneralSecurityException | IllegalArgumentException e) {
            throw new SluiceException("the message cannot be decrypted: " + e.getMessage(), e);
        }
    }

    private Key dataKey(List<Map.Entry<String, byte[]>> wrapped) throws GeneralSecurityException {
        for (Map.Entry<String, byte[]> one : wrapped) {
            Key known = dataKeys.get(ByteBuffer.wrap(one.getValue()));
            if (known != null) {
                return known;
            }
        }
        List<String> failures = new ArrayList<>();
        for (Map.Entry<String, byte[]> one : wrapped) {
            try {
                return unwrap(one.getKey(), one.getValue());
            } catch (GeneralSecurityException | IOException | RuntimeException e) {
                failures.add("key " + Text.quote(one.getKey()) + ": " + e);
            }
        }
        throw new GeneralSecurityException(String.join("; ", failures));
    }

    private Key unwrap(String name, byte[] wrapped) throws GeneralSecurityException, IOException {
        byte[] pem = keys.getPrivateKey(name);
        if (pem == null) {
            throw new IOException("there is no private key of that name");
        }
        Cipher wrapping = Cipher.getInstance(Sealer.WRAPPING);
        wrapping.init(Cipher.UNWRAP_MODE, RsaKeys.privateKey(pem));
        Key dataKey = wrapping.unwrap(wrapped, "AES", Cipher.SECRET_KEY);
        if (dataKeys.size() >= MAX_DATA_KEYS) {
            dataKeys.clear();
        }
        dataKeys.put(ByteBuffer.wrap(wrapped), dataKey);
        return dataKey;
    }
}
