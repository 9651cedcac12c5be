package dev.sluice.server.access;

import dev.sluice.message.internal.text.Text;
import dev.sluice.runtime.Registration;
import java.util.Objects;
import java.util.function.Consumer;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * The identity of one connection. It is looked up again only when the token or the settings have changed. Confined to
 * the connection's event loop, except for logging.
 */
public final class Session {
    private static final Logger LOG = Logger.getLogger(Session.class);

    private final AccessControl control;
    private final Peer peer;

    private String token = "";
    private @Nullable Authenticator lookedUpIn;
    private @Nullable Client client;
    private boolean hasValidToken;

    // What the latest request was allowed.
    private Client permitted = Client.UNKNOWN;
    private Permission permission = Permission.PUBLIC;
    private String resource = "";

    Session(AccessControl control, Peer peer) {
        this.control = control;
        this.peer = peer;
    }

    /** Sets the token that the client has sent last, which is empty if it has sent none. */
    public void useToken(String sent) {
        // Through a proxy, the previous token may be another client's.
        if (!Authenticator.isSameSecret(sent, token)) {
            token = sent;
            lookedUpIn = null;
        }
    }

    /** Returns the client under the present settings, or null if it must log in. */
    public @Nullable Client client() {
        Authenticator current = control.authenticator();
        if (current != lookedUpIn) {
            lookedUpIn = current;
            client = current.find(token, peer.certificate());
            hasValidToken = current.byToken(token) != null;
        }
        return client;
    }

    /** Returns whether the last result of {@link #client} was found by a token. */
    public boolean hasValidToken() {
        return hasValidToken;
    }

    /** Refuses a connection without a token whose certificate is valid, but names no client although it must. */
    public void checkCertificate() {
        if (peer.certificate() != null
                && token.isEmpty()
                && control.settings().tokens().isEmpty()
                && client() == null) {
            throw new AccessDeniedException(
                    Client.UNKNOWN,
                    "the certificate " + Authenticator.describe(peer.certificate())
                            + " matches the subject of no client, or of several equally well; see sluice.client.NAME.subject");
        }
    }

    /** Checks the permission of a request by the given client, which {@link #client} has returned. */
    public void authorize(Client by, Permission needed, String topicOrTable) {
        by.check(needed, topicOrTable, peer.isOnThisHost());
        permitted = by;
        permission = needed;
        resource = topicOrTable;
    }

    /**
     * Watches the request that was authorized last, for as long as its answer takes. The action runs, on any thread, if
     * a reload takes the request's permission away. An answer that is filtered by the client's rights loses its
     * permission with any change of those.
     */
    public Registration onRevoked(Runnable action) {
        Grant grant = new Grant(token, peer, permitted, permission, resource);
        Consumer<Authenticator> review = authenticator -> {
            try {
                grant.checkUnder(authenticator);
            } catch (AccessDeniedException revoked) {
                logRefusal(revoked);
                action.run();
            }
        };
        Registration registration = control.onChange(review);
        if (!permitted.equals(client())) {
            review.accept(control.authenticator());
        }
        return registration;
    }

    private record Grant(String token, Peer peer, Client client, Permission permission, String resource) {
        void checkUnder(Authenticator authenticator) {
            Client now = authenticator.find(token, peer.certificate());
            if (now == null || (permission == Permission.ANY_CLIENT && !now.equals(client))) {
                throw new AccessDeniedException(client, "its token or its rights have changed during an answer");
            }
            now.check(permission, resource, peer.isOnThisHost());
        }
    }

    /** Runs a check for a protocol that answers with an error code. If the check refuses, that is logged. */
    public boolean passes(Runnable check) {
        try {
            check.run();
            return true;
        } catch (AccessDeniedException refusal) {
            logRefusal(refusal);
            return false;
        }
    }

    /** Logs who has made an administrative request, before it is carried out. */
    public void logRequest(Client by, String request) {
        LOG.infof("Request from %s at %s: %s", by, peer.address(), Text.printable(request));
    }

    public void logRefusal(AccessDeniedException refusal) {
        control.refusals().log(refusal.client, peer.address(), String.valueOf(refusal.getMessage()));
    }

    /** Logs a refusal for any other reason than rights. It must be called on the event loop. */
    public void logRefusal(String reason) {
        control.refusals().log(Objects.requireNonNullElse(client(), Client.UNKNOWN), peer.address(), reason);
    }
}
