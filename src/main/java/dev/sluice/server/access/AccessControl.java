package dev.sluice.server.access;

import dev.sluice.config.AccessSettings;
import dev.sluice.config.LiveSettings;
import dev.sluice.runtime.Listeners;
import dev.sluice.runtime.Registration;
import io.vertx.core.net.SocketAddress;
import java.util.function.Consumer;
import javax.net.ssl.SSLSession;
import org.jspecify.annotations.Nullable;

/** One listener's check of rights, which follows the reloads of the settings. Thread-safe. */
public final class AccessControl {
    private final RefusalLog refusals;
    private final Listeners<Authenticator> changes = new Listeners<>();
    private volatile Authenticator authenticator;
    private volatile CertificateReview certificates;

    public AccessControl(LiveSettings settings, RefusalLog refusals) {
        this.refusals = refusals;
        this.authenticator = new Authenticator(settings.get().access());
        this.certificates = CertificateReview.atStart(settings.get().access());
        settings.onChange(next -> {
            certificates = certificates.after(next.access());
            authenticator = new Authenticator(next.access());
            changes.fire(authenticator);
        });
    }

    /** Opens the session of a connection, whose TLS handshake, if it has one, is complete. */
    public Session newSession(SocketAddress peer, SocketAddress local, @Nullable SSLSession tls) {
        return new Session(this, Peer.of(peer, local, tls));
    }

    public AccessSettings settings() {
        return authenticator.settings;
    }

    public boolean isValidToken(String token) {
        return authenticator.byToken(token) != null;
    }

    boolean trusts(Peer peer) {
        return certificates.accepts(peer.chain());
    }

    Authenticator authenticator() {
        return authenticator;
    }

    RefusalLog refusals() {
        return refusals;
    }

    Registration onChange(Consumer<Authenticator> listener) {
        return changes.add(listener);
    }
}
