package dev.sluice.upstream.login;

import dev.sluice.config.ClusterSettings;
import dev.sluice.config.Credentials;
import dev.sluice.config.SchemaRegistrySettings;
import dev.sluice.config.Secret;
import dev.sluice.upstream.Traffic;
import dev.sluice.upstream.UpstreamException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Provides the token for each login to one cluster. Thread-safe, and no method blocks on the network. */
public interface TokenSource {
    /** Returns the source that the cluster's own keys describe, or empty if they describe none. */
    static Optional<TokenSource> of(ClusterSettings cluster) {
        Credentials credentials = cluster.credentials();
        return credentials
                .token()
                .<TokenSource>map(GivenToken::new)
                .or(() -> credentials
                        .oauth()
                        .map(oauth -> RenewingTokenSource.shared(
                                cluster,
                                cluster.key("oauth-token-url"),
                                new TokenEndpoint(cluster.key(""), credentials, cluster.requestTimeoutMillis())
                                        ::fetch)));
    }

    /** Returns a new source for the registry's login, or empty if it has none with a token. */
    static Optional<TokenSource> of(SchemaRegistrySettings registry) {
        Credentials credentials = registry.credentials();
        String prefix = SchemaRegistrySettings.PREFIX;
        return credentials
                .token()
                .<TokenSource>map(GivenToken::new)
                .or(() -> credentials
                        .oauth()
                        .map(oauth -> new RenewingTokenSource(
                                prefix + "oauth-token-url",
                                new TokenEndpoint(prefix, credentials, registry.requestTimeoutMillis())::fetch)));
    }

    /** Returns a source that reads the file at each login. */
    static TokenSource ofFile(String setting, Path file) {
        return new GivenToken(Secret.inFile(setting, file));
    }

    /** Returns the setting that the tokens come from. */
    String setting();

    /** Adds the requests to the issuer to these counters from now on, and returns this source. */
    default TokenSource countingIn(Traffic traffic) {
        return this;
    }

    /** Completes with the token for a login now, or fails with an {@link UpstreamException}. */
    CompletableFuture<String> token();

    /** Tells the source that a connection is in use, so that the next token is ready before the broker asks for it. */
    default void renewIfDue() {}

    /** Keeps a token that a broker has refused from being used again, if another one can be had. */
    default void discard(String token) {}

    /** Discards a token that a broker has refused, and returns the failure for the user. */
    default UpstreamException refused(String token, String brokersReason) {
        discard(token);
        String expiry = JwtClaims.of(token)
                .expires()
                .filter(Instant.now()::isAfter)
                .map(time -> ", which expired at " + time)
                .orElse("");
        return new UpstreamException(
                UpstreamException.Scope.CLUSTER,
                "the login failed: the broker refuses the token from %s%s (%s)"
                        .formatted(setting(), expiry, brokersReason.replace(token, "...")));
    }
}
