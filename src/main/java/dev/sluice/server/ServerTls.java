package dev.sluice.server;

import dev.sluice.config.AccessSettings;
import dev.sluice.config.PemTls;
import io.vertx.core.http.ClientAuth;
import io.vertx.core.net.KeyCertOptions;
import io.vertx.core.net.NetServerOptions;
import io.vertx.core.net.TrustOptions;
import java.security.cert.Certificate;
import java.util.ArrayList;
import java.util.List;

/** Sets up TLS for a listener. */
public final class ServerTls {
    private ServerTls() {}

    /** The agent's own certificate is accepted from clients too, so that whoever can read its key can run commands. */
    public static void configure(NetServerOptions options, AccessSettings.Tls tls) {
        options.setSsl(true)
                .setKeyCertOptions(KeyCertOptions.wrap(PemTls.keyManagers(tls.certificateFile(), tls.keyFile())));
        tls.clientCaFile().ifPresent(authority -> {
            List<Certificate> trusted = new ArrayList<>(PemTls.certificates(authority));
            trusted.add(PemTls.certificates(tls.certificateFile()).get(0));
            options.setClientAuth(ClientAuth.REQUIRED)
                    .setTrustOptions(TrustOptions.wrap(PemTls.trustManagers(trusted)));
        });
    }
}
