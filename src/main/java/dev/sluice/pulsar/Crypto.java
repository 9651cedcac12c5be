package dev.sluice.pulsar;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.config.EncryptionKeys;
import dev.sluice.forward.Fault;
import dev.sluice.message.KeyLocation;
import java.io.IOException;
import java.io.StringReader;
import java.io.StringWriter;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.file.FileSystemException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import org.apache.pulsar.client.api.CryptoKeyReader;
import org.apache.pulsar.client.api.EncryptionKeyInfo;
import org.apache.pulsar.client.api.ProducerBuilder;
import org.apache.pulsar.client.api.ProducerCryptoFailureAction;
import org.apache.pulsar.client.impl.crypto.MessageCryptoBc;
import org.apache.pulsar.common.api.proto.MessageMetadata;
import org.bouncycastle.asn1.pkcs.PrivateKeyInfo;
import org.bouncycastle.asn1.sec.ECPrivateKey;
import org.bouncycastle.asn1.x9.X9ObjectIdentifiers;
import org.bouncycastle.openssl.MiscPEMGenerator;
import org.bouncycastle.openssl.PEMParser;
import org.bouncycastle.util.io.pem.PemWriter;
import org.jspecify.annotations.Nullable;

/** Pulsar's end-to-end encryption, with the keys of a cluster's settings. */
final class Crypto {
    private final MessageCryptoBc cipher = new MessageCryptoBc("", false);

    /** Has a producer encrypt, if there are keys. With a key that is no good, nothing is sent at all. */
    static ProducerBuilder<byte[]> encrypting(ProducerBuilder<byte[]> producer, EncryptionKeys keys) {
        if (keys.publicKeys().isEmpty()) {
            return producer;
        }
        Map<String, byte[]> pems = new HashMap<>();
        keys.publicKeys().forEach((name, location) -> pems.put(name, publicKey(name, location)));
        pems.keySet().forEach(producer::addEncryptionKey);
        // Left to make its own, the client would send in plain text if that failed.
        return producer.messageCrypto(new MessageCryptoBc("", true))
                .cryptoKeyReader(reader(name -> Objects.requireNonNull(pems.get(name))))
                .cryptoFailureAction(ProducerCryptoFailureAction.FAIL);
    }

    private static byte[] publicKey(String name, KeyLocation location) {
        try {
            byte[] pem = location.read();
            new MessageCryptoBc("", true).addPublicKeyCipher(Set.of(name), reader(unused -> pem));
            return pem;
        } catch (IOException e) {
            throw new Fault(
                    Fault.Scope.CLUSTER,
                    "the encryption key " + name + " (" + location + ") cannot be used: "
                            + (e instanceof FileSystemException
                                    ? Fault.rootMessage(e)
                                    : "it is not a public RSA or EC key in PEM"));
        }
    }

    /** The keys, in the form that the client takes. */
    static List<byte[]> privateKeys(EncryptionKeys keys) {
        List<byte[]> pems = new ArrayList<>();
        for (KeyLocation location : keys.privateKeys()) {
            try {
                pems.add(traditional(location.read()));
            } catch (IOException | IllegalArgumentException | IllegalStateException e) {
                throw new Fault(
                        Fault.Scope.CLUSTER,
                        "the decryption key " + location + " cannot be used: " + Fault.rootMessage(e));
            }
        }
        return pems;
    }

    /** OpenSSL now writes PKCS #8, which the client does not read. */
    private static byte[] traditional(byte[] pem) throws IOException {
        try (PEMParser parser = new PEMParser(new StringReader(new String(pem, UTF_8)))) {
            if (!(parser.readObject() instanceof PrivateKeyInfo key)) {
                return pem;
            }
            StringWriter text = new StringWriter();
            try (PemWriter writer = new PemWriter(text)) {
                writer.writeObject(new MiscPEMGenerator(withCurve(key)));
            }
            return text.toString().getBytes(UTF_8);
        }
    }

    /** The traditional form of an EC key names its curve inside. */
    private static PrivateKeyInfo withCurve(PrivateKeyInfo key) throws IOException {
        if (!key.getPrivateKeyAlgorithm().getAlgorithm().equals(X9ObjectIdentifiers.id_ecPublicKey)) {
            return key;
        }
        BigInteger secret = ECPrivateKey.getInstance(key.parsePrivateKey()).getKey();
        return new PrivateKeyInfo(
                key.getPrivateKeyAlgorithm(),
                new ECPrivateKey(
                        secret.bitLength(), secret, key.getPrivateKeyAlgorithm().getParameters()));
    }

    /** The payload in plain, or null if none of the keys fits. Each is tried under every name. */
    @Nullable
    ByteBuffer decrypt(MessageMetadata metadata, byte[] payload, List<byte[]> privateKeys) {
        for (byte[] pem : privateKeys) {
            ByteBuffer plain = ByteBuffer.allocate(payload.length);
            try {
                if (cipher.decrypt(() -> metadata, ByteBuffer.wrap(payload), plain, reader(name -> pem))) {
                    return plain;
                }
            } catch (RuntimeException wrongKindOfKey) {
                // The provider says so with unchecked exceptions of several kinds.
            }
        }
        return null;
    }

    private static CryptoKeyReader reader(Function<String, byte[]> pemOf) {
        return new CryptoKeyReader() {
            private static final long serialVersionUID = 1;

            @Override
            public EncryptionKeyInfo getPublicKey(String name, Map<String, String> metadata) {
                return new EncryptionKeyInfo(pemOf.apply(name), Map.of());
            }

            @Override
            public EncryptionKeyInfo getPrivateKey(String name, Map<String, String> metadata) {
                return getPublicKey(name, metadata);
            }
        };
    }
}
