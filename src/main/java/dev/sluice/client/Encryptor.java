package dev.sluice.client;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Message;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.message.internal.RawMessageBuilder;
import dev.sluice.message.internal.text.Text;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.util.Objects;
import java.util.Set;
import javax.crypto.Cipher;
import javax.crypto.KeyGenerator;
import javax.crypto.SecretKey;
import javax.crypto.spec.GCMParameterSpec;
import org.jspecify.annotations.Nullable;

/**
 * Encrypts a producer's payloads, with the ciphers that Pulsar uses. An envelope is a version byte, the data key
 * wrapped for each key name, an IV and the ciphertext. Not thread-safe.
 */
final class Encryptor {
    static final int VERSION = 1;
    static final String KEY_WRAP_CIPHER = "RSA/ECB/OAEPWithSHA-1AndMGF1Padding";
    static final String DATA_CIPHER = "AES/GCM/NoPadding";
    static final int IV_BYTES = 12;
    static final int TAG_BITS = 128;

    private final SecretKey dataKey;
    private final Cipher cipher;
    private final byte[] envelopeHeader;

    /** Serves as the IV. Each producer generates its own data key, so a counter never repeats under one key. */
    private long encryptedMessages;

    Encryptor(Set<String> keyNames, CryptoKeyReader keys) throws SluiceException {
        String name = "";
        try {
            KeyGenerator generator = KeyGenerator.getInstance("AES");
            generator.init(256);
            dataKey = generator.generateKey();
            cipher = Cipher.getInstance(DATA_CIPHER);
            ByteWriter out = new ByteWriter().fixed(VERSION, 1).varint(keyNames.size());
            for (String next : keyNames) {
                name = next;
                out.text(name).sized(wrap(keys.getPublicKey(name)));
            }
            envelopeHeader = out.toArray();
        } catch (GeneralSecurityException | IOException e) {
            throw new SluiceException(
                    "the encryption key " + Text.quote(name) + " is no public RSA key that can be used: " + e, e);
        }
    }

    private byte[] wrap(byte @Nullable [] pem) throws GeneralSecurityException {
        if (pem == null) {
            throw new GeneralSecurityException("the key reader has none of that name");
        }
        Cipher wrapping = Cipher.getInstance(KEY_WRAP_CIPHER);
        wrapping.init(Cipher.WRAP_MODE, RsaKeys.publicKey(pem));
        return wrapping.wrap(dataKey);
    }

    /**
     * Leaves a delete unencrypted. The message's key is authenticated, so that a payload cannot be moved to another
     * row.
     */
    Message encrypt(Message message) {
        byte[] plain = message.getData();
        if (plain == null || plain.length == 0 || message.isEncrypted()) {
            return message;
        }
        if (message.getKeyValueEncodingType() != null) {
            throw new InvalidMessageException("value", "a KeyValue cannot be encrypted");
        }
        byte[] iv = new ByteWriter()
                .fixed(0, IV_BYTES - Long.BYTES)
                .fixed(encryptedMessages++, Long.BYTES)
                .toArray();
        try {
            cipher.init(Cipher.ENCRYPT_MODE, dataKey, new GCMParameterSpec(TAG_BITS, iv));
            cipher.updateAAD(Objects.requireNonNullElse(message.getKeyBytes(), new byte[0]));
            byte[] envelope = new ByteWriter()
                    .raw(envelopeHeader)
                    .raw(iv)
                    .raw(cipher.doFinal(plain))
                    .toArray();
            return new RawMessageBuilder(message)
                    .encrypted(true)
                    .allocatedValue(ByteBuffer.wrap(envelope))
                    .build();
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }
}
