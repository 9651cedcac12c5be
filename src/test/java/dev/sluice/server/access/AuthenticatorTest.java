package dev.sluice.server.access;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.config.ConfigFile;
import dev.sluice.config.PemFile;
import dev.sluice.config.Settings;
import dev.sluice.testing.Certificates;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class AuthenticatorTest {
    private static final Certificates.Identity AGENT = issue("agent");
    private static final String TLS = "sluice.tls.certificate-file=" + AGENT.certificate() + "\nsluice.tls.key-file="
            + AGENT.key() + "\nsluice.tls.client-ca-file=" + Certificates.TRUSTED.authority + "\n";

    @Test
    void theSharedTokensKeepTheirMeaningBesideNamedClients() {
        assertThat(authenticator("sluice.admin-token=admin").find("any", null).role())
                .isEqualTo(Client.Role.UNRESTRICTED);
        Authenticator all = authenticator(
                "sluice.token=user\nsluice.admin-token=admin\nsluice.client.ops.token=ops\nsluice.client.ops.admin=true");
        assertThat(Stream.of("", "use", "users").map(token -> all.find(token, null)))
                .containsOnlyNulls();

        all.find("user", null).check(Permission.ADMIN, "", false);
        all.find("user", null).check(Permission.DESTROY, "", true);
        assertThatThrownBy(() -> all.find("user", null).check(Permission.DESTROY, "", false))
                .hasMessageContaining("needs sluice.admin-token");
        all.find("admin", null).check(Permission.DESTROY, "", false);
        all.find("ops", null).check(Permission.DESTROY, "", false);
    }

    @Test
    void aCertificateNamesTheClientWhoseSubjectFitsBest() {
        Authenticator agent = authenticator(TLS + """
                sluice.client.scale.write=weights
                sluice.client.tills.subject=OU=Tills
                sluice.client.third.subject=OU=Tills, CN=till-3
                sluice.client.ops.token=ops-token
                """);
        assertThat(agent.find("", certificate("scale")).name()).isEqualTo("scale");
        assertThat(agent.find("a broker's password", certificate("till-1,OU=Tills"))
                        .name())
                .isEqualTo("tills");
        assertThat(agent.find("", certificate("till-3,OU=Tills")).name()).isEqualTo("third");
        assertThat(agent.find("ops-token", certificate("scale")).name()).isEqualTo("ops");
        assertThat(agent.find("", certificate("ops")))
                .as("a client that has only a token")
                .isNull();
        assertThat(agent.find("", certificate("scale,OU=Tills"))).as("a tie").isNull();
    }

    @Test
    void onlyTheAgentsVeryCertificateRunsCommandsAndNotInsteadOfTheSharedToken() {
        X509Certificate own = read(AGENT);
        Authenticator withClients = authenticator(TLS + "sluice.client.till.write=t");
        assertThat(withClients.find("", own).role()).isEqualTo(Client.Role.UNRESTRICTED);
        assertThat(withClients.find("", certificate("agent"))).isNull();
        assertThat(authenticator(TLS + "sluice.token=user").find("", own)).isNull();
        assertThat(authenticator(TLS).find("", certificate("any")).role()).isEqualTo(Client.Role.UNRESTRICTED);
    }

    private static Authenticator authenticator(String configuration) {
        return new Authenticator(
                Settings.read(new ConfigFile(null, configuration, Map.of())).access());
    }

    private static Certificates.Identity issue(String name) {
        return Certificates.TRUSTED.issue(name, "EC", Duration.ofDays(1));
    }

    private static X509Certificate certificate(String name) {
        return read(issue(name));
    }

    private static X509Certificate read(Certificates.Identity identity) {
        return PemFile.of("", identity.certificate()).certificates().get(0);
    }
}
