package dev.sluice.server;

import dev.sluice.config.AccessSettings;
import dev.sluice.config.tls.PemTls;
import java.net.Socket;
import java.security.Principal;
import java.security.PrivateKey;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.X509ExtendedKeyManager;
import javax.net.ssl.X509TrustManager;
import org.jspecify.annotations.Nullable;

/**
 * A listener's key, certificate and trusted authorities, which can be replaced while it accepts connections.
 * Thread-safe.
 */
final class RenewableTls extends X509ExtendedKeyManager implements X509TrustManager {
    /** @param alias the name under which a handshake asks for the key and for the chain */
    private record Identity(String alias, X509ExtendedKeyManager keys) {
        Identity(long number, AccessSettings.Tls tls) {
            this(Long.toString(number), (X509ExtendedKeyManager)
                    PemTls.keyManagers(tls.identity()).getKeyManagers()[0]);
        }
    }

    private volatile Identity current;

    /** A handshake that has chosen this one just before a renewal must get a key and a chain that belong together. */
    private volatile Identity previous;

    private volatile X509TrustManager clients;

    RenewableTls(AccessSettings.Tls tls) {
        current = new Identity(0, tls);
        previous = current;
        clients = PemTls.trustManager(tls.trustedForClients());
    }

    /** Reads the files again, and changes nothing if one of them cannot be used. */
    synchronized void renew(AccessSettings.Tls tls) {
        Identity renewed = new Identity(Long.parseLong(current.alias) + 1, tls);
        clients = PemTls.trustManager(tls.trustedForClients());
        previous = current;
        current = renewed;
    }

    @Override
    public @Nullable String chooseEngineServerAlias(
            String keyType, Principal @Nullable [] issuers, @Nullable SSLEngine engine) {
        Identity identity = current;
        return identity.keys.chooseEngineServerAlias(keyType, issuers, engine) == null ? null : identity.alias;
    }

    @Override
    public X509Certificate[] getCertificateChain(String alias) {
        return named(alias).getCertificateChain(PemTls.ALIAS);
    }

    @Override
    public PrivateKey getPrivateKey(String alias) {
        return named(alias).getPrivateKey(PemTls.ALIAS);
    }

    private X509ExtendedKeyManager named(String alias) {
        Identity identity = current;
        return identity.alias.equals(alias) ? identity.keys : previous.keys;
    }

    @Override
    public void checkClientTrusted(X509Certificate[] chain, String authType) throws CertificateException {
        clients.checkClientTrusted(chain, authType);
    }

    @Override
    public X509Certificate[] getAcceptedIssuers() {
        return clients.getAcceptedIssuers();
    }

    // A listener is never a client, and uses an engine and no socket.

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String authType) throws CertificateException {
        throw new CertificateException("a listener trusts no server");
    }

    @Override
    public @Nullable String chooseServerAlias(String keyType, Principal @Nullable [] issuers, @Nullable Socket socket) {
        return chooseEngineServerAlias(keyType, issuers, null);
    }

    @Override
    public String[] getServerAliases(String keyType, Principal @Nullable [] issuers) {
        return new String[] {current.alias};
    }

    @Override
    public @Nullable String chooseClientAlias(
            String[] keyTypes, Principal @Nullable [] issuers, @Nullable Socket socket) {
        return null;
    }

    @Override
    public String[] getClientAliases(String keyType, Principal @Nullable [] issuers) {
        return new String[0];
    }
}
