package dev.sluice.upstream.pulsar.client;

import dev.sluice.config.EncryptionKeys;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.Key;
import java.security.SecureRandom;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import javax.crypto.Cipher;
import javax.crypto.KeyGenerator;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;
import org.apache.pulsar.client.api.CryptoKeyReader;
import org.apache.pulsar.client.api.MessageCrypto;
import org.apache.pulsar.client.api.ProducerBuilder;
import org.apache.pulsar.client.api.ProducerCryptoFailureAction;
import org.apache.pulsar.client.api.PulsarClientException.CryptoException;
import org.apache.pulsar.common.api.proto.MessageMetadata;
import org.jspecify.annotations.Nullable;

/**
 * Pulsar's end-to-end encryption, on the JDK's AES. The client's own class needs the whole of Bouncy Castle as a
 * security provider, which is too much for the binary.
 */
public final class JdkMessageCrypto implements MessageCrypto<MessageMetadata, MessageMetadata> {
    private static final int TAG_BITS = 128;
    private static final int MAX_DATA_KEYS = 1_000;

    private final SecureRandom random = new SecureRandom();
    private final List<WrappingKey> keys;
    private final Map<String, byte[]> wrapped = new TreeMap<>();
    private final Map<ByteBuffer, Key> unwrapped = new HashMap<>();
    private @Nullable Key dataKey;

    public JdkMessageCrypto(List<WrappingKey> keys) {
        this.keys = keys;
    }

    /** Enables encryption on a producer if public keys are configured. If a key is unusable, nothing is sent. */
    public static <T> ProducerBuilder<T> encrypting(ProducerBuilder<T> producer, EncryptionKeys settings) {
        if (settings.publicKeys().isEmpty()) {
            return producer;
        }
        List<WrappingKey> keys = settings.publicKeys().entrySet().stream()
                .map(key -> WrappingKey.readPublic(key.getKey(), key.getValue()))
                .toList();
        keys.forEach(key -> producer.addEncryptionKey(key.name));
        // The client encrypts only if it has a key reader, though this class needs none.
        return producer.messageCrypto(new JdkMessageCrypto(keys))
                .defaultCryptoKeyReader("unused")
                .cryptoFailureAction(ProducerCryptoFailureAction.FAIL);
    }

    /** Generates a new data key. The client calls this every few hours. */
    @Override
    public synchronized void addPublicKeyCipher(Set<String> names, CryptoKeyReader unused) throws CryptoException {
        try {
            KeyGenerator generator = KeyGenerator.getInstance("AES");
            generator.init(256, random);
            Key fresh = generator.generateKey();
            Map<String, byte[]> all = new HashMap<>();
            for (WrappingKey key : keys) {
                all.put(key.name, key.wrap(fresh.getEncoded(), random));
            }
            wrapped.putAll(all);
            dataKey = fresh;
        } catch (GeneralSecurityException e) {
            throw new CryptoException(e.toString());
        }
    }

    @Override
    public synchronized void encrypt(
            Set<String> names,
            CryptoKeyReader unused,
            Supplier<MessageMetadata> metadata,
            ByteBuffer payload,
            ByteBuffer out)
            throws CryptoException {
        if (dataKey == null) {
            addPublicKeyCipher(names, unused);
        }
        byte[] iv = new byte[IV_LEN];
        random.nextBytes(iv);
        MessageMetadata target = metadata.get().clearEncryptionKeys().setEncryptionParam(iv);
        wrapped.forEach((name, key) -> target.addEncryptionKey().setKey(name).setValue(key));
        try {
            applyCipher(Cipher.ENCRYPT_MODE, Objects.requireNonNull(dataKey), iv, payload, out);
        } catch (GeneralSecurityException e) {
            throw new CryptoException(e.toString());
        }
    }

    /** Tries each private key against every wrapped key, so that private keys need no names in the configuration. */
    @Override
    public synchronized boolean decrypt(
            Supplier<MessageMetadata> metadata, ByteBuffer payload, ByteBuffer out, @Nullable CryptoKeyReader unused) {
        if (unwrapped.size() >= MAX_DATA_KEYS) {
            unwrapped.clear();
        }
        List<ByteBuffer> offered = metadata.get().getEncryptionKeysList().stream()
                .map(key -> ByteBuffer.wrap(key.getValue()))
                .toList();
        Key key = Stream.concat(offered.stream().filter(unwrapped::containsKey), offered.stream())
                .map(one -> unwrapped.computeIfAbsent(one, this::unwrap))
                .filter(Objects::nonNull)
                .findFirst()
                .orElse(null);
        try {
            if (key != null) {
                applyCipher(Cipher.DECRYPT_MODE, key, metadata.get().getEncryptionParam(), payload, out);
            }
            return key != null;
        } catch (GeneralSecurityException | IllegalStateException altered) {
            return false;
        }
    }

    private @Nullable Key unwrap(ByteBuffer wrappedKey) {
        return keys.stream()
                .flatMap(key -> key.unwrap(wrappedKey.array()).stream())
                .map(bytes -> new SecretKeySpec(bytes, "AES"))
                .findFirst()
                .orElse(null);
    }

    private static void applyCipher(int mode, Key key, byte[] iv, ByteBuffer in, ByteBuffer out)
            throws GeneralSecurityException {
        Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
        cipher.init(mode, key, new GCMParameterSpec(TAG_BITS, iv));
        cipher.doFinal(in, out);
        out.flip();
    }

    @Override
    public int getMaxOutputSize(int inputBytes) {
        return inputBytes + TAG_BITS / Byte.SIZE;
    }

    @Override
    public boolean removeKeyCipher(String name) {
        return false;
    }
}
