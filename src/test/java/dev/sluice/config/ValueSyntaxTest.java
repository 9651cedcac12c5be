package dev.sluice.config;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Map;
import java.util.Properties;
import java.util.Random;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ValueSyntaxTest {
    private static final String PASSWORD = "sluice.cluster.c.password";
    private static final String JAAS = "sluice.cluster.c.client.sasl.jaas.config";

    @Test
    void aSecretIsUsedExactlyAsGivenOrRefused() {
        String alphabet = "\\\\\\${}:=#!\"' \tutnQé";
        int used = 0;
        for (int seed = 0; seed < 3_000; seed++) {
            Random random = new Random(seed);
            String secret = random.ints(1 + random.nextInt(7), 0, alphabet.length())
                    .mapToObj(i -> alphabet.substring(i, i + 1))
                    .collect(Collectors.joining("", "hush", ""));
            try {
                // Doubling is the one escape that a secret may use.
                assertThat(get(PASSWORD + "=" + secret + "\nsluice.name=n\n", PASSWORD, Map.of()))
                        .as("seed %d", seed)
                        .isEqualTo(secret.replace("\\\\", "\\"));
                used++;
            } catch (ConfigException e) {
                assertThat(e.getMessage())
                        .as("seed %d", seed)
                        .containsPattern("backslash|white space|\\$\\{")
                        .doesNotContain("hush");
            }
        }
        assertThat(used).isBetween(1_000, 2_500);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            sluice.cluster.c.password                | k7\\Qz               | backslash
            sluice.cluster.c.password                | k7\\                 | backslash
            sluice.cluster.c.username                | PLANT\\tom           | backslash
            sluice.cluster.c.client.ssl.key.password | k7\\nQz              | backslash
            sluice.cluster.c.oauth-client-secret     | k7\\=                | backslash
            sluice.token                             | k7\\tQz              | backslash
            sluice.cluster.c.password                | ${indirect}         | on line 1, a backslash
            sluice.cluster.c.password                | `k7 `               | ends in white space
            sluice.cluster.c.password                | a${k7:Qz}           | contains ${...}
            sluice.cluster.c.password                | ${env:PASSWORD}     | Kafka's syntax
            sluice.cluster.c.client.sasl.jaas.config | password="k7\\Qz";   | backslash
            sluice.cluster.c.client.sasl.jaas.config | password="k7\\\\Qz"; | JAAS takes a backslash
            """)
    void aSecretThatWouldChangeIsRefusedWithTheCause(String key, String written, String cause) {
        assertThatThrownBy(() -> get("indirect=k7\\nQz\n" + key + "=" + written + "\nsluice.name=n", key, Map.of()))
                .hasMessageStartingWith(key + ": ")
                .hasMessageContaining(cause)
                .hasMessageNotContaining("k7");
    }

    @Test
    void aVariableKeepsASecretsBackslashesAndSpaces() {
        String secret = " k7\\Qz\\\\ ";
        assertThat(get("", PASSWORD, Map.of("SLUICE_CLUSTER_C_PASSWORD", secret + "\n")))
                .isEqualTo(secret);
        assertThat(get(PASSWORD + "=${PW}", PASSWORD, Map.of("PW", secret + "${a:b}")))
                .isEqualTo(secret + "${a:b}");
        assertThatThrownBy(() -> get(PASSWORD + "=${PW}", PASSWORD, Map.of("PW", "k\uFFFD")))
                .hasMessageContaining("locale");
    }

    @Test
    void userNamesAndTokensMayBeComposedOfReferences() {
        String user = "sluice.cluster.c.username";
        assertThat(get("sluice.name=till-7 \n" + user + "=${SITE:lab}-${sluice.name}", user, Map.of()))
                .isEqualTo("lab-till-7");
        assertThat(get("sluice.token=${NEW},${OLD:b}", "sluice.token", Map.of("NEW", "a")))
                .isEqualTo("a,b");
    }

    @Test
    void escapesThatAreMeantStillWork() throws IOException {
        Properties saved = new Properties();
        saved.put("sluice.cluster.c.servers", "pulsar://höst:6650/?a=#!\\");
        ByteArrayOutputStream file = new ByteArrayOutputStream();
        saved.store(file, "saved by a program");

        assertThat(get(file.toString(UTF_8), "sluice.cluster.c.servers", Map.of()))
                .isEqualTo(saved.get("sluice.cluster.c.servers"));
        assertThat(get("sluice.token=a,\\\r\n  b ", "sluice.token", Map.of())).isEqualTo("a,b");
        assertThat(get(JAAS + "=M required \\\n  password=\\\"k7\\\\\\\\Qz\\\";", JAAS, Map.of()))
                .isEqualTo("M required password=\"k7\\\\Qz\";");
    }

    private static String get(String text, String key, Map<String, String> environment) {
        return new ConfigFile(null, text, environment).get(key).orElseThrow();
    }
}
