package dev.sluice.upstream.login;

import dev.sluice.config.ConfigException;
import dev.sluice.config.Secret;
import dev.sluice.upstream.UpstreamException;
import java.util.concurrent.CompletableFuture;

/** A token in the configuration, or in a file that another program keeps up to date and that is read at each login. */
record GivenToken(Secret secret) implements TokenSource {
    @Override
    public String setting() {
        return secret.setting();
    }

    @Override
    public CompletableFuture<String> token() {
        try {
            return CompletableFuture.completedFuture(secret.readToken());
        } catch (ConfigException e) {
            return CompletableFuture.failedFuture(UpstreamException.unusable(e));
        }
    }
}
