package dev.sluice.config.tls;

import dev.sluice.config.PemFile;
import dev.sluice.config.TlsIdentity;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.cert.Certificate;
import java.security.cert.CertificateEncodingException;
import java.security.cert.X509Certificate;
import java.util.Base64;
import java.util.List;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;

/** Hands what {@link PemFile} has read to the JDK's TLS, or to a broker's client. */
public final class PemTls {
    /** The name of the only key in {@link #keyManagers}. */
    public static final String ALIAS = "own";

    /** The key store exists only in memory. */
    private static final String NO_PASSWORD = "";

    private PemTls() {}

    public static KeyManagerFactory keyManagers(TlsIdentity identity) {
        TlsIdentity.Loaded loaded = identity.load();
        try {
            KeyStore store = emptyStore();
            store.setKeyEntry(
                    ALIAS,
                    loaded.key(),
                    NO_PASSWORD.toCharArray(),
                    loaded.chain().toArray(Certificate[]::new));
            KeyManagerFactory keys = KeyManagerFactory.getInstance("SunX509");
            keys.init(store, NO_PASSWORD.toCharArray());
            return keys;
        } catch (GeneralSecurityException | IOException e) {
            throw identity.keyFile().error("cannot be used for TLS: " + e.getMessage());
        }
    }

    public static TrustManagerFactory trustManagers(List<X509Certificate> certificates) {
        try {
            KeyStore store = emptyStore();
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

    public static X509TrustManager trustManager(List<X509Certificate> certificates) {
        return (X509TrustManager) trustManagers(certificates).getTrustManagers()[0];
    }

    /** Returns plain PEM, which the brokers' clients can read. */
    public static String encode(List<X509Certificate> certificates) {
        StringBuilder pem = new StringBuilder();
        try {
            for (X509Certificate certificate : certificates) {
                pem.append(block("CERTIFICATE", certificate.getEncoded()));
            }
        } catch (CertificateEncodingException e) {
            throw new IllegalStateException(e);
        }
        return pem.toString();
    }

    /** Returns the key as PKCS #8 in PEM. */
    public static String encode(PrivateKey key) {
        return block("PRIVATE KEY", key.getEncoded());
    }

    private static String block(String type, byte[] der) {
        return "-----BEGIN %1$s-----\n%2$s\n-----END %1$s-----\n"
                .formatted(type, Base64.getMimeEncoder().encodeToString(der));
    }

    private static KeyStore emptyStore() throws GeneralSecurityException, IOException {
        KeyStore store = KeyStore.getInstance("JKS");
        store.load(null, null);
        return store;
    }
}
