package dev.sluice.testing;

import dev.sluice.config.PemFile;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.Date;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x509.BasicConstraints;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.jce.provider.BouncyCastleProvider;
import org.bouncycastle.openssl.jcajce.JcaPEMWriter;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;

/** A generated certificate authority, and the certificates that it issues, as PEM files. */
public final class Certificates {
    public static final Certificates TRUSTED = new Certificates();

    /** {@code both} holds the key and then the certificate. */
    public record Identity(Path certificate, Path key, Path both) {
        /** Writes the key as "RSA PRIVATE KEY" or "EC PRIVATE KEY". */
        public Path traditionalKey() throws IOException {
            Path file = Path.of(key + ".traditional");
            try (JcaPEMWriter writer = new JcaPEMWriter(Files.newBufferedWriter(file))) {
                writer.writeObject(PemFile.of("", key).privateKey());
            }
            return file;
        }
    }

    private final Path folder = Harness.folder("certificates");
    private final KeyPair authorityKeys = newKeys("RSA");
    public final Path authority = issue("authority", authorityKeys, Duration.ofDays(90)).certificate;

    public Identity issue(String name) {
        return issue(name, "RSA", Duration.ofDays(90));
    }

    public Identity issue(String name, String algorithm, Duration life) {
        return issue(name, newKeys(algorithm), life);
    }

    public Identity expired(String name) {
        return issue(name, "RSA", Duration.ofHours(-1));
    }

    private Identity issue(String name, KeyPair keys, Duration life) {
        return Harness.unchecked(() -> {
            byte[] certificate = new JcaX509v3CertificateBuilder(
                            new X500Name("CN=authority"),
                            BigInteger.valueOf(System.nanoTime()),
                            Date.from(Instant.now().minus(Duration.ofDays(1))),
                            Date.from(Instant.now().plus(life)),
                            new X500Name("CN=" + name),
                            keys.getPublic())
                    .addExtension(Extension.basicConstraints, true, new BasicConstraints(name.equals("authority")))
                    .addExtension(
                            Extension.subjectAlternativeName,
                            false,
                            new GeneralNames(new GeneralName(GeneralName.iPAddress, "127.0.0.1")))
                    .build(new JcaContentSignerBuilder("SHA256withRSA").build(authorityKeys.getPrivate()))
                    .getEncoded();
            String key = pem("PRIVATE KEY", keys.getPrivate().getEncoded());
            String stem = Harness.unique(name);
            return new Identity(
                    Files.writeString(folder.resolve(stem + ".crt"), pem("CERTIFICATE", certificate)),
                    Files.writeString(folder.resolve(stem + ".key"), key),
                    Files.writeString(folder.resolve(stem + ".pem"), key + pem("CERTIFICATE", certificate)));
        });
    }

    private static String pem(String kind, byte[] content) {
        return "-----BEGIN %1$s-----\n%2$s\n-----END %1$s-----\n"
                .formatted(kind, Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(content));
    }

    private static KeyPair newKeys(String algorithm) {
        return Harness.unchecked(() -> {
            // Unlike the JDK, this provider puts the curve's name into a traditional EC key, as OpenSSL does.
            KeyPairGenerator generator = algorithm.equals("EC")
                    ? KeyPairGenerator.getInstance(algorithm, new BouncyCastleProvider())
                    : KeyPairGenerator.getInstance(algorithm);
            generator.initialize(algorithm.equals("RSA") ? 2048 : algorithm.equals("EC") ? 256 : 255);
            return generator.generateKeyPair();
        });
    }
}
