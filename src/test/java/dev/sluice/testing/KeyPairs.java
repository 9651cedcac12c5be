package dev.sluice.testing;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.util.Base64;
import org.bouncycastle.jce.provider.BouncyCastleProvider;
import org.bouncycastle.openssl.jcajce.JcaPEMWriter;
import org.bouncycastle.openssl.jcajce.JcaPKCS8Generator;

/** A generated key pair for end-to-end encryption, with the private key in both of OpenSSL's formats. */
public record KeyPairs(String publicKey, String traditional, String pkcs8) {
    /** The algorithm is RSA or EC. */
    public static KeyPairs generate(String algorithm) {
        return Harness.unchecked(() -> {
            KeyPairGenerator generator = KeyPairGenerator.getInstance(algorithm, new BouncyCastleProvider());
            generator.initialize(algorithm.equals("RSA") ? 2048 : 256);
            KeyPair keys = generator.generateKeyPair();
            Path folder = Harness.folder("keys");
            return new KeyPairs(
                    write(folder.resolve("public"), keys.getPublic()),
                    write(folder.resolve("traditional"), keys.getPrivate()),
                    write(folder.resolve("pkcs8"), new JcaPKCS8Generator(keys.getPrivate(), null)));
        });
    }

    public static String dataUri(String file) throws IOException {
        return "data:application/x-pem-file;base64,"
                + Base64.getEncoder().encodeToString(Files.readAllBytes(Path.of(file)));
    }

    private static String write(Path file, Object key) throws IOException {
        try (JcaPEMWriter writer = new JcaPEMWriter(Files.newBufferedWriter(file))) {
            writer.writeObject(key);
        }
        return file.toString();
    }
}
