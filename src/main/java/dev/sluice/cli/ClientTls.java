package dev.sluice.cli;

import dev.sluice.client.AgentHttp;
import dev.sluice.config.Access;
import dev.sluice.config.Pem;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.cert.Certificate;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLPeerUnverifiedException;

/** Whom the command line trusts and what it shows: files named in the environment, or else the local agent's own. */
final class ClientTls {
    private ClientTls() {}

    static void apply(AgentHttp http, Optional<Access.Tls> agent) {
        Optional<Certificate> own =
                agent.map(tls -> Pem.certificates(tls.certificateFile()).get(0));
        List<Certificate> trusted = new ArrayList<>(own.stream().toList());
        file("SLUICE_CA_FILE").map(Pem::certificates).ifPresent(trusted::addAll);
        Optional<KeyManagerFactory> identity = file("SLUICE_CERTIFICATE_FILE")
                .map(certificate ->
                        Pem.identity(certificate, file("SLUICE_KEY_FILE").orElse(certificate)))
                .or(() -> agent.filter(tls -> tls.clientCaFile().isPresent())
                        .map(tls -> Pem.identity(tls.certificateFile(), tls.keyFile())));
        if (trusted.isEmpty() && identity.isEmpty()) {
            return;
        }
        try {
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(
                    identity.map(KeyManagerFactory::getKeyManagers).orElse(null),
                    trusted.isEmpty() ? null : Pem.trust(trusted).getTrustManagers(),
                    null);
            // The local agent is known by its very certificate, which need not name the loopback address.
            http.useTls(context, (host, session) -> {
                try {
                    return own.equals(Optional.of(session.getPeerCertificates()[0]));
                } catch (SSLPeerUnverifiedException e) {
                    return false;
                }
            });
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    private static Optional<Path> file(String variable) {
        return Optional.ofNullable(System.getenv(variable)).map(Path::of);
    }
}
