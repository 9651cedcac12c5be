package dev.sluice.server.http;

import dev.sluice.config.AccessSettings;
import dev.sluice.config.HttpEndpoint;
import dev.sluice.server.access.Client;
import dev.sluice.server.access.Permission;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServerRequest;
import java.util.Objects;

/**
 * Decides who may use the agent. Requires a token or certificate if one is configured, and rejects requests from any
 * web page but the agent's own console.
 */
final class Authorizer {
    private static final String BEARER = "Bearer ";
    private static final CharSequence FETCH_SITE = HttpHeaders.createOptimized("sec-fetch-site");

    private final AccessSettings access;

    /** The last Host header that named loopback. Cached, because nearly all requests repeat it. */
    private volatile String lastLoopbackHost = "localhost";

    Authorizer(AccessSettings access) {
        this.access = access;
    }

    Client check(HttpServerRequest request, Permission permission) {
        if (permission == Permission.PUBLIC) {
            return Client.ANYONE;
        }
        String token = token(request);
        if (!access.accepts(token)) {
            if (access.needsToken()) {
                request.response().putHeader("www-authenticate", "Bearer");
                throw new ProblemException(
                        401,
                        token.isEmpty()
                                ? "this agent needs its token, as the header Authorization: Bearer TOKEN"
                                : "the token is wrong: it is not one of this agent's tokens");
            }
            // With client certificates, the browser has verified the host name, but presents the user's certificate on
            // behalf of any page.
            rejectCrossOrigin(request, !access.needsCertificate());
        }
        if (permission == Permission.DESTROY && !isFromThisHost(request) && !access.isAdmin(token)) {
            throw new ProblemException(
                    403, "this request destroys data, so from another host it needs sluice.admin-token");
        }
        return Client.ANYONE;
    }

    /**
     * Checks a health probe, which needs no token. If other hosts can reach the agent, any Host header is accepted,
     * since the agent does not know all of its names.
     */
    void checkProbe(HttpServerRequest request) {
        if (!access.accepts(token(request))) {
            rejectCrossOrigin(
                    request,
                    !request.isSSL()
                            && HttpEndpoint.isLoopback(request.localAddress().hostAddress()));
        }
    }

    private static String token(HttpServerRequest request) {
        String header = request.getHeader(HttpHeaders.AUTHORIZATION);
        return header != null && header.regionMatches(true, 0, BEARER, 0, BEARER.length())
                ? header.substring(BEARER.length()).strip()
                : "";
    }

    /**
     * Any web page can post to loopback (CSRF), and can read from it under a name that resolves there (DNS rebinding).
     */
    private void rejectCrossOrigin(HttpServerRequest request, boolean loopbackNamesOnly) {
        String origin = request.getHeader(HttpHeaders.ORIGIN);
        String site = request.getHeader(FETCH_SITE);
        if ((origin != null && !origin.equalsIgnoreCase(request.scheme() + "://" + request.getHeader(HttpHeaders.HOST)))
                || (site != null && !site.equals("same-origin") && !site.equals("none"))) {
            throw new ProblemException(403, "web pages other than its own console may not use this agent");
        }
        if (loopbackNamesOnly && !hasLoopbackHost(request)) {
            throw new ProblemException(
                    403, "without a token, this agent answers only to localhost or a loopback address");
        }
    }

    private boolean hasLoopbackHost(HttpServerRequest request) {
        String host = request.getHeader(HttpHeaders.HOST);
        if (host == null || host.equals(lastLoopbackHost)) {
            return true;
        }
        boolean loopback = request.authority() != null
                && HttpEndpoint.isLoopback(request.authority().host());
        lastLoopbackHost = loopback ? host : lastLoopbackHost;
        return loopback;
    }

    private static boolean isFromThisHost(HttpServerRequest request) {
        String peer = request.connection().remoteAddress().hostAddress();
        return Objects.equals(peer, request.connection().localAddress().hostAddress())
                || (peer != null && HttpEndpoint.isLoopback(peer));
    }
}
