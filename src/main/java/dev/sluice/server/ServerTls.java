package dev.sluice.server;

import dev.sluice.config.AccessSettings;
import dev.sluice.config.ConfigException;
import dev.sluice.config.LiveSettings;
import io.vertx.core.http.ClientAuth;
import io.vertx.core.net.KeyCertOptions;
import io.vertx.core.net.NetServerOptions;
import io.vertx.core.net.TrustOptions;
import java.util.logging.Logger;
import java.util.stream.Stream;

/** Sets up TLS for a listener. */
public final class ServerTls {
    private ServerTls() {}

    /**
     * Corrects the URL in Quarkus's start-up line. Quarkus does not notice that its plain server has been given TLS.
     */
    public static void logUrlAsHttps() {
        Logger.getLogger("io.quarkus").setFilter(line -> {
            Object[] parameters = line.getParameters();
            if (parameters != null) {
                line.setParameters(Stream.of(parameters)
                        .map(value -> value instanceof String text && text.startsWith("Listening on")
                                ? text.replace("http://", "https://")
                                : value)
                        .toArray());
            }
            return true;
        });
    }

    /** Throws a {@link ConfigException} if a file cannot be used. */
    public static void check(AccessSettings.Tls tls) {
        var unused = new RenewableTls(tls);
    }

    /** Turns TLS on if it is configured. New connections get renewed certificates, and open ones are not disturbed. */
    public static void configure(NetServerOptions options, LiveSettings settings) {
        settings.get().access().tls().ifPresent(tls -> {
            RenewableTls current = new RenewableTls(tls);
            settings.onChange(next -> current.renew(next.access().tls().orElseThrow()));
            options.setSsl(true).setKeyCertOptions(KeyCertOptions.wrap(current));
            if (tls.clientCaFile().isPresent()) {
                options.setClientAuth(ClientAuth.REQUIRED).setTrustOptions(TrustOptions.wrap(current));
            }
        });
    }
}
