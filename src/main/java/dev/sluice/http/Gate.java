package dev.sluice.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.config.Endpoint;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServerRequest;
import java.security.MessageDigest;
import java.util.Optional;

/** Who may use the agent: with a token, those who have it; without, local programs but no web page. */
final class Gate {
    private final Optional<byte[]> authorization;

    Gate(Endpoint endpoint) {
        authorization = endpoint.token().map(token -> ("Bearer " + token).getBytes(UTF_8));
    }

    void check(HttpServerRequest request) {
        if (authorization.isPresent()) {
            String given = request.getHeader(HttpHeaders.AUTHORIZATION);
            if (given == null || !MessageDigest.isEqual(authorization.get(), given.getBytes(UTF_8))) {
                request.response().putHeader("www-authenticate", "Bearer");
                throw new Problem(401, "this agent needs its token, as the header Authorization: Bearer TOKEN");
            }
            return;
        }
        // A page can post to loopback from any origin, and can read from it under a name that it points there.
        if (request.headers().contains(HttpHeaders.ORIGIN)) {
            throw new Problem(403, "web pages may not use this agent");
        }
        if (request.authority() != null
                && !Endpoint.isLoopback(request.authority().host())) {
            throw new Problem(403, "without a token, this agent answers only to localhost or a loopback address");
        }
    }
}
