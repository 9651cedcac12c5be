package dev.sluice.upstream.login;

import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;

/** A token that has just been issued, and how long it is valid. */
public record AccessToken(String value, long lifetimeMillis) {
    private static final long ASSUMED_LIFETIME_SECONDS = 300;
    private static final long MAX_LIFETIME_SECONDS = TimeUnit.DAYS.toSeconds(365);

    /** Takes the lifetime that the issuer has stated beside the token or, if that is 0, the one in the token. */
    public static AccessToken of(String value, long expiresInSeconds) {
        long seconds = LongStream.of(expiresInSeconds, JwtClaims.of(value).remainingSeconds())
                .filter(known -> known > 0)
                .findFirst()
                .orElse(ASSUMED_LIFETIME_SECONDS);
        return new AccessToken(value, TimeUnit.SECONDS.toMillis(Math.min(seconds, MAX_LIFETIME_SECONDS)));
    }

    @Override
    public String toString() {
        return "a token for " + lifetimeMillis + " ms";
    }
}
