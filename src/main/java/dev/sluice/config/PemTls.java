package dev.sluice.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.vertx.core.buffer.Buffer;
import io.vertx.core.net.impl.KeyStoreHelper;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.util.List;
import java.util.concurrent.Callable;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.TrustManagerFactory;

/** Sets up TLS from PEM files, for the agent's listeners and for the command line that connects to them. */
public final class PemTls {
    private PemTls() {}

    public static KeyManagerFactory keyManagers(Path certificateFile, Path keyFile) {
        certificates(certificateFile);
        return loadOrRefuse(keyFile, () -> {
            KeyStore store = KeyStoreHelper.loadKeyCert(List.of(read(keyFile)), List.of(read(certificateFile)));
            KeyManagerFactory keys = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
            keys.init(store, KeyStoreHelper.DUMMY_PASSWORD.toCharArray());
            return keys;
        });
    }

    /** Returns the file's certificates. A file without any is refused. */
    public static List<Certificate> certificates(Path file) {
        return loadOrRefuse(file, () -> {
            // The file may hold the key too.
            String text = Files.readString(file).replaceAll("(?s)-----BEGIN [A-Z ]*KEY-----.*?KEY-----\\s*", "");
            try (InputStream in = new ByteArrayInputStream(text.getBytes(UTF_8))) {
                List<Certificate> found =
                        List.copyOf(CertificateFactory.getInstance("X.509").generateCertificates(in));
                if (found.isEmpty()) {
                    throw new IOException("it holds no certificate");
                }
                return found;
            }
        });
    }

    public static TrustManagerFactory trustManagers(List<Certificate> certificates) {
        try {
            KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
            store.load(null, null);
            for (Certificate certificate : certificates) {
                store.setCertificateEntry(Integer.toString(store.size()), certificate);
            }
            TrustManagerFactory trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
            trust.init(store);
            return trust;
        } catch (GeneralSecurityException | IOException e) {
            throw new IllegalStateException(e);
        }
    }

    private static Buffer read(Path file) throws IOException {
        return Buffer.buffer(Files.readAllBytes(file));
    }

    private static <T> T loadOrRefuse(Path file, Callable<T> load) {
        try {
            return load.call();
        } catch (Exception e) {
            throw new ConfigException(
                    file.toString(),
                    "cannot be used for TLS: "
                            + (Files.isReadable(file) ? e.getMessage() : "it is missing or unreadable"));
        }
    }
}
