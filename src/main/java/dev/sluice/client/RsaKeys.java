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

/** Parses RSA keys in the PEM formats that OpenSSL writes. */
final class RsaKeys {
    private static final Pattern PEM = Pattern.compile("-----BEGIN ([A-Z ]+)-----([^-]*)-----END");

    /**
     * The prefix that turns a PKCS #1 key into PKCS #8, with placeholders for two lengths. The JDK reads only PKCS #8.
     */
    private static final String PKCS8_HEADER = "3082%04x020100300d06092a864886f70d01010105000482%04x";

    private static final int PKCS8_HEADER_CONTENT_BYTES = 22;

    private RsaKeys() {}

    static PublicKey publicKey(byte[] pem) throws GeneralSecurityException {
        Matcher block = block(pem);
        return block.group(1).equals("CERTIFICATE")
                ? CertificateFactory.getInstance("X.509")
                        .generateCertificate(new ByteArrayInputStream(content(block)))
                        .getPublicKey()
                : KeyFactory.getInstance("RSA").generatePublic(new X509EncodedKeySpec(content(block)));
    }

    static PrivateKey privateKey(byte[] pem) throws GeneralSecurityException {
        Matcher block = block(pem);
        byte[] key = content(block);
        if (block.group(1).equals("RSA PRIVATE KEY")) {
            byte[] header = HexFormat.of()
                    .parseHex(PKCS8_HEADER.formatted(key.length + PKCS8_HEADER_CONTENT_BYTES, key.length));
            key = new ByteWriter().raw(header).raw(key).toArray();
        }
        return KeyFactory.getInstance("RSA").generatePrivate(new PKCS8EncodedKeySpec(key));
    }

    private static Matcher block(byte[] pem) throws InvalidKeySpecException {
        Matcher block = PEM.matcher(new String(pem, UTF_8));
        if (!block.find()) {
            throw new InvalidKeySpecException("it is not in PEM, or has a password");
        }
        return block;
    }

    private static byte[] content(Matcher block) {
        return Base64.getMimeDecoder().decode(block.group(2));
    }
}
