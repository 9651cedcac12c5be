package dev.sluice.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ClusterSettingsTest {
    private static final String OAUTH = "oauth-token-url=https://i/t oauth-client-id=i oauth-client-secret=hush";

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            a:1 , b:2,                        | a:1,b:2                          | false
            PLAINTEXT://a:1,PLAINTEXT://a:1   | a:1                              | false
            SASL_SSL://a_b:1,c:2              | a_b:1,c:2                        | true
            kafka+ssl://a:1/                  | a:1                              | true
            ::1:9092,[fe80::1%eth0]:1         | [::1]:9092,[fe80::1%eth0]:1      | false
            pulsar://a;b:2/                   | pulsar://a:6650,b:2              | false
            PULSAR+SSL://a,pulsar+ssl://[::1] | pulsar+ssl://a:6651,[::1]:6651   | true
            """)
    void serversMayBeWrittenAsForTheStockClients(String written, String servers, boolean tls) {
        ClusterSettings cluster = read("servers=" + written);

        assertThat(cluster.servers()).isEqualTo(servers);
        assertThat(cluster.credentials().tls()).isEqualTo(tls);
    }

    @ParameterizedTest
    @CsvSource({
        "pulsar, 'http://a:8080,b/', 'http://a:8080,b:80'",
        "pulsar, HTTPS://a, https://a:443",
        "kafka, http://a:9092, a:9092"
    })
    void aWebAddressNeedsTheType(String type, String written, String servers) {
        assertThat(read("type=" + type, "servers=" + written).servers()).isEqualTo(servers);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            servers=https://a:8443                       | names a web service
            servers=SSL://a:1,PLAINTEXT://b:1            | mixes addresses with and without TLS
            servers=SSL://a:1 tls=false                  | is false, but servers asks for TLS
            servers=NON_TLS://a:1                        | set tls to true or false
            servers=a:65536                              | has a port outside
            servers=pulsar://user:hush@a                 | has a malformed address
            servers=a:1 sasl-mechanism=GSSAPI            | Kerberos (GSSAPI) is not supported
            servers=a:1 sasl-mechanism=oauthbearer       | needs oauth-token-url
            servers=a:1 oauth-scope=s                    | oauth-token-url: is missing
            servers=a:1 oauth-token-url=https://u:hush@i | without a user or password
            servers=a:1 token=hush OAUTH                 | exclude each other
            servers=a:1 username=u password=hush OAUTH   | cannot be combined
            servers=a:1 oauth-extensions=pool OAUTH      | NAME=VALUE
            servers=a:1 tls-ca-file=-----BEGIN-hush      | must be the name of a file
            """)
    void aMistakeIsNamedWithoutShowingASecret(String settings, String cause) {
        assertThatThrownBy(() -> read(settings.replace("OAUTH", OAUTH).split(" ", -1)))
                .isInstanceOf(ConfigException.class)
                .hasMessageContaining(cause)
                .hasMessageNotContaining("hush");
    }

    @Test
    void oauthMayBeSetInTheEnvironment() {
        Map<String, String> environment = Map.of(
                "SLUICE_CLUSTER_HQ_SERVERS", "a:1",
                "SLUICE_CLUSTER_HQ_OAUTH_TOKEN_URL", "https://i/t",
                "SLUICE_CLUSTER_HQ_OAUTH_CLIENT_ID", "id",
                "SLUICE_CLUSTER_HQ_OAUTH_CLIENT_SECRET_FILE", "secret");
        Map<String, ClusterSettings> clusters =
                Settings.read(new ConfigFile(null, "", environment)).clusters();

        assertThat(clusters).containsOnlyKeys("hq");
        assertThat(clusters.get("hq").credentials().oauth().orElseThrow().clientId())
                .isEqualTo("id");
    }

    @Test
    void aSecretInAFileIsUsedExactlyOrTheCauseIsNamed(@TempDir Path folder) throws IOException {
        Path file = folder.resolve("secret");
        Secret secret = Secret.inFile("password-file", file);

        Files.writeString(file, "\uFEFF pa\\ss \r\n");
        assertThat(secret.read()).isEqualTo(" pa\\ss ");
        assertThat(secret.readToken()).isEqualTo("pa\\ss");
        Files.writeString(file, "Bearer abc");
        assertThatThrownBy(secret::readToken).hasMessageContaining("must hold the token alone");
        Files.writeString(file, "abc", StandardCharsets.UTF_16LE);
        assertThatThrownBy(secret::read).hasMessage("password-file: " + file + " is not UTF-8 text; save it as UTF-8");
        Files.writeString(file, "\n");
        assertThatThrownBy(secret::read).hasMessageEndingWith("is empty");
    }

    private static ClusterSettings read(String... settings) {
        String text = Stream.of(settings).map("sluice.cluster.c."::concat).collect(Collectors.joining("\n"));
        return Settings.read(new ConfigFile(null, text, Map.of())).clusters().get("c");
    }
}
