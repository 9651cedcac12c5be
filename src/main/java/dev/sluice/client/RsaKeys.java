package dev.sluice.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.internal.ByteWriter;
import java.io.ByteArrayInputStream;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.cert.CertificateFactory;
import java.security.spec.InvalidKeySpecException;
import java.security.spec.PKCS8EncodedKeySpec;
import java.security.spec.X509EncodedKeySpec;
import java.util.Base64;
import java.util.HexFormat;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Parses RSA keys in the PEM formats that OpenSSL writes. The library may not depend on the agent's PEM parser. */
final class RsaKeys {
    private static final String PRIVATE_TYPES = "PRIVATE KEY|RSA PRIVATE KEY";
    private static final String PUBLIC_TYPES = "PUBLIC KEY|RSA PUBLIC KEY|CERTIFICATE";

    /** The prefixes that turn PKCS #1 keys into the forms that the JDK reads, with placeholders for two lengths. */
    private static final String PKCS8_HEADER = "3082%04x020100300d06092a864886f70d01010105000482%04x";

    private static final String X509_HEADER = "3082%04x300d06092a864886f70d01010105000382%04x00";

    private static final int PKCS8_HEADER_CONTENT_BYTES = 22;
    private static final int X509_HEADER_CONTENT_BYTES = 20;

    private RsaKeys() {}

    static PublicKey publicKey(byte[] pem) throws GeneralSecurityException {
        Matcher block = block(pem, PUBLIC_TYPES);
        byte[] key = content(block);
        if (block.group(1).equals("CERTIFICATE")) {
            return CertificateFactory.getInstance("X.509")
                    .generateCertificate(new ByteArrayInputStream(key))
                    .getPublicKey();
        }
        if (block.group(1).startsWith("RSA")) {
            key = prefixed(X509_HEADER.formatted(key.length + X509_HEADER_CONTENT_BYTES, key.length + 1), key);
        }
        return KeyFactory.getInstance("RSA").generatePublic(new X509EncodedKeySpec(key));
    }

    static PrivateKey privateKey(byte[] pem) throws GeneralSecurityException {
        Matcher block = block(pem, PRIVATE_TYPES);
        byte[] key = content(block);
        if (block.group(1).startsWith("RSA")) {
            key = prefixed(PKCS8_HEADER.formatted(key.length + PKCS8_HEADER_CONTENT_BYTES, key.length), key);
        }
        return KeyFactory.getInstance("RSA").generatePrivate(new PKCS8EncodedKeySpec(key));
    }

    private static byte[] prefixed(String hexHeader, byte[] key) {
        return new ByteWriter().raw(HexFormat.of().parseHex(hexHeader)).raw(key).toArray();
    }

    /** Finds the first block of one of the types, among any others. The headers of an encrypted key do not match. */
    private static Matcher block(byte[] pem, String types) throws InvalidKeySpecException {
        Matcher block = Pattern.compile("-----BEGIN (" + types + ")-----([^-]*)-----END")
                .matcher(new String(pem, UTF_8));
        if (!block.find()) {
            throw new InvalidKeySpecException(
                    "it is not an RSA key without a password, in PEM with BEGIN " + types.replace("|", " or "));
        }
        return block;
    }

    private static byte[] content(Matcher block) throws InvalidKeySpecException {
        try {
            return Base64.getMimeDecoder().decode(block.group(2));
        } catch (IllegalArgumentException e) {
            throw new InvalidKeySpecException("it is cut short or damaged", e);
        }
    }
}
