package dev.sluice.cli;

import dev.sluice.client.internal.AdminClient;
import dev.sluice.config.AccessSettings;
import dev.sluice.config.PemFile;
import dev.sluice.config.TlsIdentity;
import dev.sluice.config.tls.PemTls;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLPeerUnverifiedException;

/**
 * Sets up the command line's trusted certificates and client certificate. They come from files named in the
 * environment, or else from the local agent's configuration.
 */
final class ClientTls {
    private ClientTls() {}

    static void apply(AdminClient client, Optional<AccessSettings.Tls> agent) {
        Optional<X509Certificate> agentCertificate =
                agent.map(tls -> tls.identity().chain().get(0));
        List<X509Certificate> trusted =
                new ArrayList<>(agentCertificate.stream().toList());
        file("SLUICE_CA_FILE").map(PemFile::certificates).ifPresent(trusted::addAll);
        Optional<KeyManagerFactory> identity = file("SLUICE_CERTIFICATE_FILE")
                .map(certificate ->
                        new TlsIdentity(certificate, file("SLUICE_KEY_FILE").orElse(certificate)))
                .or(() -> agent.filter(tls -> tls.clientCaFile().isPresent()).map(AccessSettings.Tls::identity))
                .map(PemTls::keyManagers);
        if (trusted.isEmpty() && identity.isEmpty()) {
            return;
        }
        try {
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(
                    identity.map(KeyManagerFactory::getKeyManagers).orElse(null),
                    trusted.isEmpty() ? null : PemTls.trustManagers(trusted).getTrustManagers(),
                    null);
            // The local agent is recognized by its exact certificate, which need not name the loopback address.
            client.useTls(context, (host, session) -> {
                try {
                    return agentCertificate.equals(Optional.of(session.getPeerCertificates()[0]));
                } catch (SSLPeerUnverifiedException e) {
                    return false;
                }
            });
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    private static Optional<PemFile> file(String variable) {
        return Optional.ofNullable(System.getenv(variable)).map(path -> PemFile.of(variable, Path.of(path)));
    }
}
