package dev.sluice.blackbox;

import static dev.sluice.testing.Harness.eventually;
import static dev.sluice.testing.Harness.run;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.Certificates;
import dev.sluice.testing.Harness;
import dev.sluice.testing.OnDebian;
import dev.sluice.testing.Ports;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class AccessIT {
    private static final String AGENTS_ADDRESS = "192.0.2.1";
    private static final String OTHER_ADDRESS = "192.0.2.2";

    @Test
    void noWebPageButTheAgentsOwnCanSendOrRead() throws IOException {
        try (AgentProcess agent = new AgentProcess().start()) {
            String own = "127.0.0.1:" + agent.port;
            String rebound = "page.example:" + agent.port;
            Map<String, String> answers = Map.of(
                    own,
                    "200",
                    own + "\r\nOrigin: http://" + own + "\r\nSec-Fetch-Site: same-origin",
                    "200",
                    own + "\r\nOrigin: http://page.example",
                    "403",
                    own + "\r\nOrigin: http://127.0.0.1:1",
                    "403",
                    own + "\r\nOrigin: null",
                    "403",
                    own + "\r\nSec-Fetch-Site: cross-site",
                    "403",
                    own + "\r\nSec-Fetch-Site: same-site",
                    "403",
                    rebound,
                    "403",
                    "127.0.0.1.page.example",
                    "403",
                    rebound + "\r\nOrigin: http://" + rebound + "\r\nSec-Fetch-Site: same-origin",
                    "403");
            for (String request : List.of("POST /v1/topics/t", "GET /v1/topics/t/messages", "GET /q/health")) {
                for (Map.Entry<String, String> host : answers.entrySet()) {
                    assertThat(status(agent, request, host.getKey()))
                            .as("%s to %s", request, host.getKey())
                            .isEqualTo(host.getValue());
                }
            }
            assertThat(agent.stored("t")).hasSize(2);
        }
    }

    @Test
    void severalTokensAreAcceptedAlsoFromFilesAndNoSecretIsShown() throws IOException {
        try (AgentProcess agent = new AgentProcess(
                "sluice.token=secret-old",
                "sluice.token-file=tokens",
                "sluice.admin-token=${ADMIN:secret-admin}",
                "sluice.cluster.k.servers=127.0.0.1:" + Ports.take(1),
                "sluice.cluster.k.request-timeout=500ms",
                "sluice.cluster.k.username=u",
                "sluice.cluster.k.password=secret-password",
                "sluice.cluster.k.client.ssl.key.password=secret-key",
                "sluice.cluster.p.servers=pulsar://127.0.0.1:" + Ports.take(1),
                "sluice.cluster.p.request-timeout=500ms",
                "sluice.cluster.p.token=secret-jwt")) {
            Files.writeString(agent.folder.resolve("tokens"), "secret-new\r\nsecret-next\n");
            agent.start();
            for (String token : List.of("secret-old", "secret-new", "secret-next", "secret-admin")) {
                assertThat(withToken(agent, "POST", "/v1/topics/t", token).status())
                        .isEqualTo(200);
            }
            for (String token : List.of("secret", "secret-old,secret-new", "")) {
                assertThat(withToken(agent, "GET", "/v1/status", token).status())
                        .isEqualTo(401);
            }
            assertThat(withToken(agent, "GET", "/v1/status", "secret").text()).contains("the token is wrong");
            assertThat(agent.get("/v1/status").text()).contains("needs its token");
            assertThat(status(agent, "GET /q/health/../metrics", "localhost")).isEqualTo("401");
            assertThat(agent.get("/q/health").status()).isEqualTo(200);

            eventually(() -> assertThat(agent.log()).contains("Cluster k is", "Cluster p is"));
            AgentProcess.CommandResult check = agent.cli("check");
            assertThat(List.of(
                            agent.log(),
                            agent.cli("status", "--json").out(),
                            withToken(agent, "GET", "/q/metrics", "secret-old").text(),
                            withToken(agent, "GET", "/v1/status", "secret-wrong")
                                    .text(),
                            check.out() + check.err()))
                    .allSatisfy(text -> assertThat(text).isNotEmpty().doesNotContain("secret-"));
        }
    }

    @Test
    void theCommandLineReachesAnAgentThatWantsClientCertificates() throws IOException {
        // Signed by an authority that the agent does not trust for clients.
        try (AgentProcess agent = new AgentProcess().configure(tls(new Certificates().issue("agent")))) {
            agent.launch();
            eventually(() -> assertThat(agent.cli("send", "t", "v").exit()).isZero());
            assertThat(agent.cli("status", "--url", agent.url()).exit()).isEqualTo(1);
        }
    }

    @Test
    void theStoreIsPrivateAndNamesNeverBecomePaths() throws IOException {
        try (AgentProcess agent = new AgentProcess("sluice.table.needle.topic=..needle")) {
            Path store = Files.createDirectory(agent.folder.resolve("data"));
            Files.setPosixFilePermissions(store, PosixFilePermissions.fromString("rwxrwxrwx"));
            agent.start().send("..needle?key=..%2Fneedle&producer=needle&sequenceId=0", "v");
            assertThat(agent.post("/v1/topics/..%2Fneedle", "v").status()).isEqualTo(400);
            agent.stop();
            assertThat(Files.getPosixFilePermissions(store)).isEqualTo(PosixFilePermissions.fromString("rwx------"));
            assertThat(Harness.files(agent.folder, ".*needle.*")).isEmpty();
        }
    }

    @Test
    @OnDebian
    void otherHostsMustAuthenticateAndNeedTheAdminTokenToDelete() throws IOException {
        String namespace = "sluice-test-" + ProcessHandle.current().pid();
        run("ip", "netns", "add", namespace);
        try (AgentProcess agent = new AgentProcess()) {
            run("ip", "-n", namespace, "link", "set", "lo", "up");
            Stream.of(AGENTS_ADDRESS, OTHER_ADDRESS)
                    .forEach(address -> run("ip", "-n", namespace, "address", "add", address, "dev", "lo"));
            agent.runUnder("ip", "netns", "exec", namespace);
            Remote remote = new Remote(namespace, agent.port);

            agent.launch();
            eventually(() -> assertThat(agent.log()).contains("Listening on"));
            assertThat(run("ip", "netns", "exec", namespace, "ss", "-Hltn").lines())
                    .hasSize(2)
                    .allMatch(socket -> socket.contains("127.0.0.1"));
            for (String key : List.of("quarkus.http.host", "sluice.kafka.host")) {
                agent.kill().configure(List.of(key + "=0.0.0.0"));
                assertThat(agent.launch().awaitExit()).isEqualTo(1);
                assertThat(agent.log()).contains(key + ": on an address other than loopback");
            }

            agent.configure(List.of("quarkus.http.host=0.0.0.0", "sluice.token=user", "sluice.admin-token=admin"));
            agent.launch();
            eventually(() -> assertThat(remote.status("POST", "/v1/topics/t", "--oauth2-bearer", "user"))
                    .isEqualTo("200"));
            assertThat(remote.status("GET", "/v1/status")).isEqualTo("401");
            assertThat(remote.status("GET", "/q/health")).isEqualTo("200");
            for (String request : List.of(
                    "POST /v1/dead-letters/purge",
                    "POST /v1/clusters/old/forget",
                    "DELETE /v1/tables/old",
                    "DELETE /v1/topics/t/producers/p")) {
                String[] words = request.split(" ", 2);
                assertThat(remote.status(words[0], words[1], "--oauth2-bearer", "user"))
                        .isEqualTo("403");
                assertThat(remote.status(words[0], words[1], "--oauth2-bearer", "admin"))
                        .isIn("200", "404");
                assertThat(remote.status(words[0], words[1], "--oauth2-bearer", "user", "--interface", AGENTS_ADDRESS))
                        .isIn("200", "404");
            }

            Certificates.Identity own = Certificates.TRUSTED.issue("agent");
            agent.kill()
                    .configure(Stream.concat(tls(own).stream(), Stream.of("quarkus.http.host=0.0.0.0"))
                            .toList())
                    .launch();
            eventually(() -> assertThat(remote.overTls(Certificates.TRUSTED.issue("client")))
                    .isEqualTo("200"));
            assertThat(remote.overTls(new Certificates().issue("stranger"))).isEqualTo("000");
            assertThat(remote.overTls(Certificates.TRUSTED.expired("client"))).isEqualTo("000");
            assertThat(remote.status("GET", "/v1/status")).isEqualTo("000");
        } finally {
            run("ip", "netns", "delete", namespace);
        }
    }

    /** A client at another address of the namespace. Where there is no answer, the status is 000. */
    private record Remote(String namespace, int port) {
        String status(String method, String path, String... options) {
            return curl("http://" + AGENTS_ADDRESS + ":" + port + path, method, options);
        }

        String overTls(Certificates.Identity identity) {
            return curl(
                    "https://127.0.0.1:" + port + "/v1/status",
                    "GET",
                    "--connect-to",
                    "::" + AGENTS_ADDRESS + ":",
                    "--cacert",
                    Certificates.TRUSTED.authority.toString(),
                    "--cert",
                    identity.both().toString());
        }

        private String curl(String url, String method, String... options) {
            String script = "curl -s --noproxy '*' -m 60 -o /dev/null -w '%{http_code}' \"$@\" || true";
            return run(Stream.concat(
                            Stream.of(
                                    "ip",
                                    "netns",
                                    "exec",
                                    namespace,
                                    "sh",
                                    "-c",
                                    script,
                                    "sh",
                                    "-X",
                                    method,
                                    url,
                                    "--interface",
                                    OTHER_ADDRESS),
                            Stream.of(options))
                    .toArray());
        }
    }

    private static List<String> tls(Certificates.Identity identity) {
        return List.of(
                "sluice.tls.certificate-file=" + identity.certificate(),
                "sluice.tls.key-file=" + identity.key(),
                "sluice.tls.client-ca-file=" + Certificates.TRUSTED.authority);
    }

    private static AgentProcess.Response withToken(AgentProcess agent, String method, String path, String token) {
        return agent.request(method, path, new byte[0], "Authorization", "Bearer " + token);
    }

    private static String status(AgentProcess agent, String request, String hostAndHeaders) throws IOException {
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), agent.port)) {
            socket.getOutputStream()
                    .write((request + " HTTP/1.1\r\nHost: " + hostAndHeaders + "\r\nContent-Length: 0\r\n\r\n")
                            .getBytes(UTF_8));
            return new String(socket.getInputStream().readNBytes(12), UTF_8).substring(9);
        }
    }
}
