package dev.sluice.server.http;

import dev.sluice.config.AccessSettings;
import dev.sluice.config.HttpEndpoint;
import dev.sluice.config.LiveSettings;
import dev.sluice.server.access.AccessControl;
import dev.sluice.server.access.Client;
import dev.sluice.server.access.Permission;
import dev.sluice.server.access.RefusalLog;
import dev.sluice.server.access.Session;
import dev.sluice.server.http.transport.Channels;
import io.netty.util.Attribute;
import io.netty.util.AttributeKey;
import io.vertx.core.http.HttpConnection;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServerRequest;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Applies the check of rights to HTTP requests, and rejects requests from any web page but the agent's own console. */
final class Authorizer {
    private static final String BEARER = "Bearer ";
    private static final CharSequence FETCH_SITE = HttpHeaders.createOptimized("sec-fetch-site");
    private static final AttributeKey<Session> SESSION = AttributeKey.valueOf("sluice-session");

    private final AccessControl access;

    /** The last Host header that named loopback. Cached, because nearly all requests repeat it. */
    private volatile String lastLoopbackHost = "localhost";

    Authorizer(LiveSettings settings) {
        this.access = new AccessControl(settings, new RefusalLog("HTTP"));
    }

    /** Returns the client that has made the request, if it has the permission for the first of the path's parts. */
    Client check(HttpServerRequest request, Permission permission, List<String> pathParts) {
        if (permission == Permission.PUBLIC) {
            return Client.UNKNOWN;
        }
        Session session = openSession(request.connection());
        Client client = authenticate(request, session);
        session.authorize(
                client, permission, pathParts.isEmpty() ? "" : QueryParameters.decodePathText(pathParts.get(0)));
        if (permission == Permission.ADMIN || permission == Permission.DESTROY) {
            logRequest(request, client);
        }
        return client;
    }

    static void logRequest(HttpServerRequest request, Client client) {
        sessionOf(request).logRequest(client, request.method() + " " + request.uri());
    }

    /** Returns whether a request to reload is from this host, and only the edited configuration could allow it. */
    boolean needsEditedSettings(HttpServerRequest request) {
        Session session = openSession(request.connection());
        session.useToken(token(request));
        return session.isLocalWithoutAdmin();
    }

    /**
     * Checks a request to reload under the edited configuration, from which the command line takes its token. If that
     * does not allow it either, the request is refused as usual.
     */
    Client checkReload(HttpServerRequest request, @Nullable AccessSettings edited) {
        Session session = sessionOf(request);
        Client client = edited == null ? null : session.adminUnder(edited);
        if (edited == null || client == null) {
            return check(request, Permission.ADMIN, List.of());
        }
        rejectCrossOrigin(request, !edited.needsLogin() && !edited.needsCertificate());
        session.logRequest(client, request.method() + " " + request.uri());
        return client;
    }

    private Client authenticate(HttpServerRequest request, Session session) {
        String token = token(request);
        session.useToken(token);
        Client client = session.client();
        if (client == null) {
            session.checkCertificate();
            request.response().putHeader("www-authenticate", "Bearer");
            throw refusal(
                    request,
                    401,
                    token.isEmpty()
                            ? "this agent needs its token, as the header Authorization: Bearer TOKEN"
                            : "the token is wrong: it is not one of this agent's tokens");
        }
        if (!session.hasValidToken()) {
            // With client certificates, the browser has verified the host name, but presents the user's certificate on
            // behalf of any page.
            rejectCrossOrigin(request, !access.settings().needsCertificate());
        }
        return client;
    }

    /** Logs a refusal, and returns its answer. */
    private ProblemException refusal(HttpServerRequest request, int status, String reason) {
        openSession(request.connection()).logRefusal(reason);
        return new ProblemException(status, reason);
    }

    private Session openSession(HttpConnection connection) {
        Attribute<Session> session = Channels.of(connection).attr(SESSION);
        if (session.get() == null) {
            session.set(
                    access.newSession(connection.remoteAddress(), connection.localAddress(), connection.sslSession()));
        }
        return session.get();
    }

    /** Returns the session of a request that has been checked. */
    static Session sessionOf(HttpServerRequest request) {
        return Channels.of(request.connection()).attr(SESSION).get();
    }

    /**
     * Checks a health probe, which needs no token. If other hosts can reach the agent, any Host header is accepted,
     * since the agent does not know all of its names.
     */
    void checkProbe(HttpServerRequest request) {
        if (!access.isValidToken(token(request))) {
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
            throw refusal(request, 403, "web pages other than its own console may not use this agent");
        }
        if (loopbackNamesOnly && !hasLoopbackHost(request)) {
            throw refusal(request, 403, "without a token, this agent answers only to localhost or a loopback address");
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
}
