package dev.sluice.upstream.pulsar.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.internal.KeyLocation;
import dev.sluice.runtime.Throwables;
import dev.sluice.upstream.UpstreamException;
import java.io.IOException;
import java.io.StringReader;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.util.Optional;
import org.bouncycastle.asn1.pkcs.PrivateKeyInfo;
import org.bouncycastle.asn1.x509.SubjectPublicKeyInfo;
import org.bouncycastle.cert.X509CertificateHolder;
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
import org.bouncycastle.openssl.PEMKeyPair;
import org.bouncycastle.openssl.PEMParser;

/**
 * A public or private key that wraps or unwraps data keys, with RSA-OAEP or ECIES and the same parameters as Pulsar.
 */
public final class WrappingKey {
    private static final int MAC_KEY_BITS = 128;

    final String name;
    public final byte[] pem;
    private final AsymmetricKeyParameter key;

    private WrappingKey(String name, KeyLocation location, boolean isPrivate) {
        this.name = name;
        try {
            this.pem = location.read();
            this.key = parse(pem, isPrivate);
        } catch (IOException | IllegalArgumentException | IllegalStateException e) {
            throw new UpstreamException(
                    UpstreamException.Scope.CLUSTER,
                    "the " + (isPrivate ? "de" : "en") + "cryption key " + location + " cannot be used: "
                            + Throwables.rootMessage(e));
        }
    }

    static WrappingKey readPublic(String name, KeyLocation location) {
        return new WrappingKey(name, location, false);
    }

    public static WrappingKey readPrivate(KeyLocation location) {
        return new WrappingKey("", location, true);
    }

    /** OpenSSL may put a curve's parameters before its key. */
    private static AsymmetricKeyParameter parse(byte[] pem, boolean isPrivate) throws IOException {
        try (PEMParser parser = new PEMParser(new StringReader(new String(pem, UTF_8)))) {
            for (Object block = parser.readObject(); block != null; block = parser.readObject()) {
                Object info = block instanceof PEMKeyPair pair
                        ? pair.getPrivateKeyInfo()
                        : block instanceof X509CertificateHolder certificate
                                ? certificate.getSubjectPublicKeyInfo()
                                : block;
                AsymmetricKeyParameter key = info instanceof PrivateKeyInfo secret
                        ? PrivateKeyFactory.createKey(secret)
                        : info instanceof SubjectPublicKeyInfo open ? PublicKeyFactory.createKey(open) : null;
                if ((key instanceof RSAKeyParameters || key instanceof ECKeyParameters)
                        && key.isPrivate() == isPrivate) {
                    return key;
                }
            }
        }
        throw new IOException(
                "it is not a " + (isPrivate ? "private" : "public") + " RSA or EC key in PEM, without a password");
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
