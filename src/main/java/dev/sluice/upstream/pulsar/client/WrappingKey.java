package dev.sluice.upstream.pulsar.client;

import dev.sluice.config.ConfigException;
import dev.sluice.config.PemFile;
import dev.sluice.upstream.UpstreamException;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.util.Optional;
import org.bouncycastle.crypto.AsymmetricBlockCipher;
import org.bouncycastle.crypto.InvalidCipherTextException;
import org.bouncycastle.crypto.agreement.ECDHBasicAgreement;
import org.bouncycastle.crypto.digests.SHA1Digest;
import org.bouncycastle.crypto.encodings.OAEPEncoding;
import org.bouncycastle.crypto.engines.IESEngine;
import org.bouncycastle.crypto.engines.RSABlindedEngine;
import org.bouncycastle.crypto.generators.ECKeyPairGenerator;
import org.bouncycastle.crypto.generators.EphemeralKeyPairGenerator;
import org.bouncycastle.crypto.generators.KDF2BytesGenerator;
import org.bouncycastle.crypto.macs.HMac;
import org.bouncycastle.crypto.params.AsymmetricKeyParameter;
import org.bouncycastle.crypto.params.ECKeyGenerationParameters;
import org.bouncycastle.crypto.params.ECKeyParameters;
import org.bouncycastle.crypto.params.ECPublicKeyParameters;
import org.bouncycastle.crypto.params.IESParameters;
import org.bouncycastle.crypto.params.ParametersWithRandom;
import org.bouncycastle.crypto.params.RSAKeyParameters;
import org.bouncycastle.crypto.parsers.ECIESPublicKeyParser;
import org.bouncycastle.crypto.util.PrivateKeyFactory;
import org.bouncycastle.crypto.util.PublicKeyFactory;

/**
 * A public or private key that wraps or unwraps data keys, with RSA-OAEP or ECIES and the same parameters as Pulsar.
 */
public final class WrappingKey {
    private static final int MAC_KEY_BITS = 128;

    final String name;
    public final byte[] pem;
    private final AsymmetricKeyParameter key;

    private WrappingKey(String name, PemFile file, boolean isPrivate) {
        this.name = name;
        try {
            this.pem = file.bytes();
            this.key = parse(file, isPrivate);
        } catch (ConfigException e) {
            throw UpstreamException.unusable(e);
        }
    }

    static WrappingKey readPublic(String name, PemFile file) {
        return new WrappingKey(name, file, false);
    }

    public static WrappingKey readPrivate(PemFile file) {
        return new WrappingKey("", file, true);
    }

    private static AsymmetricKeyParameter parse(PemFile file, boolean isPrivate) {
        ConfigException unsupported = file.error("holds neither an RSA nor an EC key");
        try {
            AsymmetricKeyParameter key = isPrivate
                    ? PrivateKeyFactory.createKey(file.privateKey())
                    : PublicKeyFactory.createKey(file.publicKey());
            if (key instanceof RSAKeyParameters || key instanceof ECKeyParameters) {
                return key;
            }
            throw unsupported;
        } catch (IOException | IllegalArgumentException | IllegalStateException e) {
            throw unsupported;
        }
    }

    byte[] wrap(byte[] dataKey, SecureRandom random) throws GeneralSecurityException {
        try {
            if (!(key instanceof ECKeyParameters curve)) {
                return rsa(true, dataKey, random);
            }
            ECKeyPairGenerator pairs = new ECKeyPairGenerator();
            pairs.init(new ECKeyGenerationParameters(curve.getParameters(), random));
            IESEngine engine = ecies();
            engine.init(
                    key,
                    new IESParameters(null, null, MAC_KEY_BITS),
                    new EphemeralKeyPairGenerator(
                            pairs, open -> ((ECPublicKeyParameters) open).getQ().getEncoded(false)));
            return engine.processBlock(dataKey, 0, dataKey.length);
        } catch (InvalidCipherTextException e) {
            throw new GeneralSecurityException(e);
        }
    }

    /** Returns empty if the data key was wrapped for another key. */
    Optional<byte[]> unwrap(byte[] wrapped) {
        try {
            if (!(key instanceof ECKeyParameters curve)) {
                return Optional.of(rsa(false, wrapped, new SecureRandom()));
            }
            IESEngine engine = ecies();
            engine.init(
                    key, new IESParameters(null, null, MAC_KEY_BITS), new ECIESPublicKeyParser(curve.getParameters()));
            return Optional.of(engine.processBlock(wrapped, 0, wrapped.length));
        } catch (InvalidCipherTextException | RuntimeException anotherKey) {
            return Optional.empty();
        }
    }

    private byte[] rsa(boolean wraps, byte[] input, SecureRandom random) throws InvalidCipherTextException {
        AsymmetricBlockCipher cipher = new OAEPEncoding(new RSABlindedEngine(), new SHA1Digest());
        cipher.init(wraps, new ParametersWithRandom(key, random));
        return cipher.processBlock(input, 0, input.length);
    }

    private static IESEngine ecies() {
        return new IESEngine(
                new ECDHBasicAgreement(), new KDF2BytesGenerator(new SHA1Digest()), new HMac(new SHA1Digest()));
    }
}
