package dev.sluice.upstream.pulsar.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.config.ClusterSettings;
import dev.sluice.config.ConfigException;
import dev.sluice.config.TlsIdentity;
import dev.sluice.config.tls.PemTls;
import dev.sluice.upstream.Traffic;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.UpstreamException.Scope;
import dev.sluice.upstream.login.TokenSource;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.security.PrivateKey;
import java.security.cert.Certificate;
import java.security.cert.X509Certificate;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.pulsar.client.api.Authentication;
import org.apache.pulsar.client.api.AuthenticationDataProvider;
import org.jspecify.annotations.Nullable;

/**
 * Gives the stock client a cluster's certificates, key and token. The client asks for a token on its I/O thread and
 * cannot wait for one, so {@link #prepare} must complete before each login.
 */
@SuppressWarnings("serial") // The interfaces are serializable for other programs' sake.
final class ClusterAuthentication implements Authentication, AuthenticationDataProvider {
    private final ClusterSettings cluster;
    private final @Nullable TokenSource tokens;
    private final @Nullable String trustedPem;
    private final TlsIdentity.@Nullable Loaded identity;
    private volatile String token = "";

    /** Reads the certificates and the key, and throws a {@link ConfigException} if one cannot be used. */
    ClusterAuthentication(ClusterSettings cluster, Traffic traffic) {
        this.cluster = cluster;
        this.tokens = TokenSource.of(cluster)
                .map(source -> source.countingIn(traffic))
                .orElse(null);
        this.trustedPem = cluster.credentials()
                .caFile()
                .map(file -> PemTls.encode(file.certificates()))
                .orElse(null);
        this.identity = cluster.credentials().identity().map(TlsIdentity::load).orElse(null);
    }

    /** Completes once the token for the next login is at hand, or fails with an {@link UpstreamException}. */
    CompletableFuture<?> prepare() {
        return tokens == null
                ? CompletableFuture.completedFuture(true)
                : tokens.token().thenAccept(fresh -> token = fresh);
    }

    void renewIfDue() {
        if (tokens != null) {
            tokens.renewIfDue();
        }
    }

    /** Returns the failure for a login that the broker has refused. */
    UpstreamException refused(String brokersReason) {
        if (tokens != null) {
            return tokens.refused(token, brokersReason);
        }
        String cause = identity != null
                ? "the broker does not take the client certificate as a login"
                : "the broker wants a login; set " + cluster.key("token") + " or oauth-token-url";
        return new UpstreamException(Scope.CLUSTER, "the login failed: " + cause + " (" + brokersReason + ")");
    }

    @Override
    public String getAuthMethodName() {
        return tokens != null ? "token" : identity != null ? "tls" : "none";
    }

    @Override
    public AuthenticationDataProvider getAuthData(String host) {
        return this;
    }

    @Override
    public boolean hasDataFromCommand() {
        return tokens != null;
    }

    @Override
    public String getCommandData() {
        return token;
    }

    @Override
    public boolean hasDataForTls() {
        return trustedPem != null || identity != null;
    }

    @Override
    public @Nullable InputStream getTlsTrustStoreStream() {
        return trustedPem == null ? null : new ByteArrayInputStream(trustedPem.getBytes(UTF_8));
    }

    @Override
    public Certificate @Nullable [] getTlsCertificates() {
        return identity == null ? null : identity.chain().toArray(X509Certificate[]::new);
    }

    @Override
    public @Nullable PrivateKey getTlsPrivateKey() {
        return identity == null ? null : identity.key();
    }

    @Override
    @SuppressWarnings("deprecation") // The interface requires it.
    public void configure(Map<String, String> parameters) {}

    @Override
    public void start() {}

    @Override
    public void close() {}
}
