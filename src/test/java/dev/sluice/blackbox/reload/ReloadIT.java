package dev.sluice.blackbox.reload;

import static dev.sluice.testing.Harness.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.config.PemFile;
import dev.sluice.config.TlsIdentity;
import dev.sluice.config.tls.PemTls;
import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.AgentProcess.CommandResult;
import dev.sluice.testing.Certificates;
import dev.sluice.testing.Expensive;
import dev.sluice.testing.Harness;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledIfSystemProperty;

/** Reloads as a user runs them, with no broker. */
@Expensive
class ReloadIT {
    @Test
    void theCommandSaysWhatChangedAndWhatNeedsARestartAndABadFileChangesNothing() throws IOException {
        try (AgentProcess agent = new AgentProcess().start()) {
            agent.send("readings?key=oven", "230");
            agent.configure(List.of(
                    "sluice.table.latest.topic=readings",
                    "sluice.topic.\"cam-*\".max-size=1K",
                    "sluice.max-message-size=1"));

            CommandResult reload = agent.cli("reload");
            assertThat(reload.exit()).isZero();
            assertThat(reload.out())
                    .isEqualTo("Reloaded, and applied sluice.table.latest.topic, sluice.topic.cam-*.max-size\n");
            assertThat(reload.err()).contains("Not applied until a restart: sluice.max-message-size");
            assertThat(agent.get("/v1/tables/latest/keys/oven").text()).isEqualTo("230");
            assertThat(agent.post("/v1/topics/cam-1", "x".repeat(2_000)).text()).contains("max-size");
            agent.send("other", "x".repeat(2_000));

            CommandResult refused =
                    agent.configure(List.of("sluice.store.max-size=lots")).cli("reload");
            assertThat(refused.exit()).isOne();
            assertThat(refused.err()).contains("nothing changed: sluice.store.max-size");
            assertThat(agent.get("/v1/tables/latest/keys/oven").text()).isEqualTo("230");

            assertThat(agent.configure(List.of()).cli("reload", "--json").out())
                    .contains("\"needsRestart\":[]", "sluice.table.latest.topic");
            assertThat(agent.get("/v1/tables/latest/count").status()).isEqualTo(404);
        }
    }

    @Test
    void theCommandReplacesTheTokenThatItItselfUses() throws IOException {
        try (AgentProcess agent = new AgentProcess("sluice.token=first-secret").start()) {
            agent.configure(List.of("sluice.token=second-secret"));
            assertThat(statusWith(agent, "POST", "/v1/reload", "a-guess")).isEqualTo(401);
            assertThat(statusWith(agent, "GET", "/v1/status", "second-secret")).isEqualTo(401);

            assertThat(agent.cli("reload").out()).isEqualTo("Reloaded, and applied sluice.token\n");

            assertThat(statusWith(agent, "GET", "/v1/status", "second-secret")).isEqualTo(200);
            assertThat(statusWith(agent, "GET", "/v1/status", "first-secret")).isEqualTo(401);
            assertThat(agent.log()).doesNotContain("-secret");
        }
    }

    private static int statusWith(AgentProcess agent, String method, String path, String token) {
        return agent.request(method, path, new byte[0], "Authorization", "Bearer " + token)
                .status();
    }

    @Test
    @DisabledIfSystemProperty(
            named = "sluice.under.test",
            matches = ".*(jar|jvm)",
            disabledReason = "a JVM keeps ignoring the signal")
    void theSignalReachesAnAgentThatWasStartedWithNohup() throws IOException {
        try (AgentProcess agent = new AgentProcess()) {
            agent.runUnder("nohup");
            agent.start().configure(List.of("sluice.store.max-size=50M")).hangUp();

            eventually(() -> assertThat(agent.status().object("store").number("maxBytes"))
                    .isEqualTo(50 << 20));
        }
    }

    @Test
    void renewedCertificatesServeBothListenersAndARemovedAuthorityLosesItsOpenConnections() throws Exception {
        Certificates.Identity first = Certificates.TRUSTED.issue("first", "EC", Duration.ofDays(2));
        Certificates.Identity second = Certificates.TRUSTED.issue("second");
        Path folder = Harness.folder("renewed");
        Path certificate = Files.copy(first.certificate(), folder.resolve("agent.crt"));
        Path key = Files.copy(first.key(), folder.resolve("agent.key"));
        Path authority = Files.copy(Certificates.TRUSTED.authority, folder.resolve("ca.crt"));
        Certificates.Identity till = Certificates.TRUSTED.issue("till");
        try (AgentProcess agent = new AgentProcess(
                        "sluice.tls.certificate-file=" + certificate,
                        "sluice.tls.key-file=" + key,
                        "sluice.tls.client-ca-file=" + authority)
                .launch()) {
            eventually(() -> assertThat(agent.log()).contains("Listening on"));
            try (SSLSocket open = connect(agent.port, till)) {
                assertThat(send(open)).contains("200");

                Files.write(certificate, Files.readAllBytes(second.certificate()));
                eventually(() -> assertThat(agent.log()).contains("the old ones stay in force", "is not the key of"));
                assertThat(presentedBy(agent, till)).containsOnly("CN=first");

                Files.write(key, Files.readAllBytes(second.key()));
                CommandResult reload = agent.cli("reload");
                assertThat(reload.exit()).as(reload.err()).isZero();
                assertThat(presentedBy(agent, till)).containsOnly("CN=second");
                assertThat(agent.cli("status", "--json").out()).doesNotContain("\"warning\":\"");
                assertThat(send(open)).contains("200");

                Files.write(authority, Files.readAllBytes(new Certificates().authority));
                eventually(() -> assertThat(send(open)).contains("403"));
            }
        }
    }

    private static List<String> presentedBy(AgentProcess agent, Certificates.Identity client) throws Exception {
        List<String> subjects = new ArrayList<>();
        for (int port : List.of(agent.port, agent.kafkaPort)) {
            try (SSLSocket socket = connect(port, client)) {
                subjects.add(socket.getSession().getPeerPrincipal().getName());
            }
        }
        return subjects;
    }

    private static SSLSocket connect(int port, Certificates.Identity client) throws Exception {
        PemFile both = PemFile.of("client", client.both());
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(
                PemTls.keyManagers(new TlsIdentity(both, both)).getKeyManagers(),
                PemTls.trustManagers(PemFile.of("authority", Certificates.TRUSTED.authority)
                                .certificates())
                        .getTrustManagers(),
                null);
        return (SSLSocket) context.getSocketFactory().createSocket("127.0.0.1", port);
    }

    /** Sends a message, and returns the status line. The answer's JSON ends with a line break. */
    private static String send(SSLSocket socket) throws IOException {
        socket.getOutputStream()
                .write("POST /v1/topics/t HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 1\r\n\r\nv".getBytes(UTF_8));
        BufferedReader answer = new BufferedReader(new InputStreamReader(socket.getInputStream(), UTF_8));
        String status = answer.readLine();
        assertThat(answer.lines().filter(line -> line.startsWith("{")).findFirst())
                .isPresent();
        return status;
    }
}
