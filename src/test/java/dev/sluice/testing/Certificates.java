package dev.sluice.testing;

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
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;

/** A generated certificate authority, and the certificates that it issues, as PEM files. */
public final class Certificates {
    public static final Certificates TRUSTED = new Certificates();

    /** {@code both} holds the key and then the certificate. */
    public record Identity(Path certificate, Path key, Path both) {}

    private final Path folder = Harness.folder("certificates");
    private final KeyPair authorityKeys = newKeys();
    public final Path authority = issue("authority", authorityKeys, Duration.ofDays(1)).certificate;

    public Identity issue(String name) {
        return issue(name, newKeys(), Duration.ofDays(1));
    }

    public Identity expired(String name) {
        return issue(name, newKeys(), Duration.ofHours(-1));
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

    private static KeyPair newKeys() {
        return Harness.unchecked(() -> {
            KeyPairGenerator generator = KeyPairGenerator.getInstance("RSA");
            generator.initialize(2048);
            return generator.generateKeyPair();
        });
    }
}
