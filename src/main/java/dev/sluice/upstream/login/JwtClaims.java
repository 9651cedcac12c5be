package dev.sluice.upstream.login;

import dev.sluice.message.internal.Json;
import java.io.IOException;
import java.time.Instant;
import java.util.Base64;
import java.util.Optional;

/** The times in a token, if it is a JSON Web Token. They are not verified, which is the broker's job. */
record JwtClaims(long issuedAtSeconds, long expiresAtSeconds) {
    private static final JwtClaims NONE = new JwtClaims(0, 0);

    static JwtClaims of(String token) {
        String[] parts = token.split("\\.", -1);
        if (parts.length != 3) {
            return NONE;
        }
        try {
            Json claims = Json.parse(Base64.getUrlDecoder().decode(parts[1]));
            return new JwtClaims(seconds(claims, "iat"), seconds(claims, "exp"));
        } catch (IOException | IllegalArgumentException opaque) {
            return NONE;
        }
    }

    private static long seconds(Json claims, String name) {
        return Math.max(0, Math.min(claims.number(name), Instant.MAX.getEpochSecond()));
    }

    Optional<Instant> expires() {
        return expiresAtSeconds == 0 ? Optional.empty() : Optional.of(Instant.ofEpochSecond(expiresAtSeconds));
    }

    /**
     * Returns how long the token is still valid, or 0 or less if that is not known. An issuer may hand out a token that
     * it has made earlier. If the device's clock is outside the token's period, the token is taken to be new.
     */
    long remainingSeconds() {
        long now = Instant.now().getEpochSecond();
        boolean clockIsWrong = issuedAtSeconds > 0 && (now < issuedAtSeconds || now >= expiresAtSeconds);
        return expiresAtSeconds - (clockIsWrong ? issuedAtSeconds : now);
    }
}
