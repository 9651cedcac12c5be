package dev.sluice.server;

import dev.sluice.config.AccessSettings;
import dev.sluice.config.PemTls;
import io.vertx.core.http.ClientAuth;
import io.vertx.core.net.KeyCertOptions;
import io.vertx.core.net.NetServerOptions;
import io.vertx.core.net.TrustOptions;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.List;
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

    /** The agent's own certificate is accepted from clients too, so that whoever can read its key can run commands. */
    public static void configure(NetServerOptions options, AccessSettings.Tls tls) {
        options.setSsl(true).setKeyCertOptions(KeyCertOptions.wrap(PemTls.keyManagers(tls.identity())));
        tls.clientCaFile().ifPresent(authority -> {
            List<X509Certificate> trusted = new ArrayList<>(authority.certificates());
            trusted.add(tls.identity().chain().get(0));
            options.setClientAuth(ClientAuth.REQUIRED)
                    .setTrustOptions(TrustOptions.wrap(PemTls.trustManagers(trusted)));
        });
    }
}
