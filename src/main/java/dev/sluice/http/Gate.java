package dev.sluice.http;

import dev.sluice.config.Access;
import dev.sluice.config.Endpoint;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServerRequest;
import java.util.Objects;

/** Who may use the agent: those with a token or certificate if it asks for one, and no web page but its own. */
final class Gate {
    private static final String BEARER = "Bearer ";
    private static final CharSequence FETCH_SITE = HttpHeaders.createOptimized("sec-fetch-site");

    private final Access access;

    /** The last Host that named loopback. Nearly all requests repeat it. */
    private volatile String usualHost = "localhost";

    Gate(Access access) {
        this.access = access;
    }

    void check(HttpServerRequest request, Route.Leave leave) {
        if (leave == Route.Leave.PUBLIC) {
            return;
        }
        String token = token(request);
        if (!access.accepts(token)) {
            if (access.needsToken()) {
                request.response().putHeader("www-authenticate", "Bearer");
                throw new Problem(401, "this agent needs its token, as the header Authorization: Bearer TOKEN");
            }
            // With certificates the browser has checked the name, but shows the user's certificate for any page.
            refuseOtherPages(request, !access.needsCertificate());
        }
        if (leave == Route.Leave.ADMIN && !isFromThisHost(request) && !access.isAdmin(token)) {
            throw new Problem(403, "this request destroys data, so from another host it needs sluice.admin-token");
        }
    }

    /** Probes have no token. Where other hosts may probe, the agent goes by names that it does not know. */
    void checkProbe(HttpServerRequest request) {
        if (!access.accepts(token(request))) {
            refuseOtherPages(
                    request,
                    !request.isSSL()
                            && Endpoint.isLoopback(request.localAddress().hostAddress()));
        }
    }

    private static String token(HttpServerRequest request) {
        String header = request.getHeader(HttpHeaders.AUTHORIZATION);
        return header != null && header.regionMatches(true, 0, BEARER, 0, BEARER.length())
                ? header.substring(BEARER.length()).strip()
                : "";
    }

    /** A page can post to loopback from any origin, and can read from it under a name that it points there. */
    private void refuseOtherPages(HttpServerRequest request, boolean loopbackNamesOnly) {
        String origin = request.getHeader(HttpHeaders.ORIGIN);
        String site = request.getHeader(FETCH_SITE);
        if ((origin != null && !origin.equalsIgnoreCase(request.scheme() + "://" + request.getHeader(HttpHeaders.HOST)))
                || (site != null && !site.equals("same-origin") && !site.equals("none"))) {
            throw new Problem(403, "web pages other than its own console may not use this agent");
        }
        if (loopbackNamesOnly && !namesLoopback(request)) {
            throw new Problem(403, "without a token, this agent answers only to localhost or a loopback address");
        }
    }

    private boolean namesLoopback(HttpServerRequest request) {
        String host = request.getHeader(HttpHeaders.HOST);
        if (host == null || host.equals(usualHost)) {
            return true;
        }
        boolean loopback = request.authority() != null
                && Endpoint.isLoopback(request.authority().host());
        usualHost = loopback ? host : usualHost;
        return loopback;
    }

    private static boolean isFromThisHost(HttpServerRequest request) {
        String peer = request.connection().remoteAddress().hostAddress();
        return Objects.equals(peer, request.connection().localAddress().hostAddress())
                || (peer != null && Endpoint.isLoopback(peer));
    }
}
