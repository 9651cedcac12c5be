package dev.sluice.upstream.kafka.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.config.ClusterSettings;
import dev.sluice.config.ConfigException;
import dev.sluice.config.ConfigFile;
import dev.sluice.config.Settings;
import dev.sluice.upstream.login.TokenSource;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class KafkaClientConfigTest {
    @Test
    void settingsOfTheStockProducerAreAcceptedAndThoseWithoutEffectAreListed() {
        ClusterSettings cluster = cluster(
                "acks=all",
                "enable.idempotence=true",
                "retries=2147483647",
                "linger.ms=5",
                "buffer.memory=1000000",
                "client.id=till",
                "ssl.protocol=TLSv1.3",
                "compression.type=lz4",
                "metadata.max.age.ms=1000");

        KafkaClientConfig.check(cluster);

        assertThat(KafkaClientConfig.ignoredSettings(cluster))
                .containsExactly("acks", "buffer.memory", "enable.idempotence", "linger.ms", "retries");
    }

    @ParameterizedTest
    @ValueSource(strings = {"acks=1", "retries=0", "transactional.id=t", "linger.ms=soon", "lingr.ms=5"})
    void aSettingThatIsUnsafeOrMalformedIsRefused(String setting) {
        assertThatThrownBy(() -> KafkaClientConfig.check(cluster(setting))).isInstanceOf(ConfigException.class);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            sasl.mechanism=GSSAPI                                         | Kerberos (GSSAPI) is not supported
            security.protocol=SASL_SSL                                    | means Kerberos
            sasl.mechanism=AWS_MSK_IAM                                    | set token-file
            sasl.login.callback.handler.class=com.example.Handler         | com.example.Handler is not part of the agent
            security.protocol=SASL_SSL+sasl.mechanism=PLAIN+sasl.jaas.config=a.Krb5LoginModule required;  | a.Krb5LoginModule
            security.protocol=SASL_SSL+sasl.mechanism=PLAIN+sasl.jaas.config=M required password=a hush;  | must be of the form
            security.protocol=SSL+sasl.oauthbearer.token.endpoint.url=file:/t                             | must be SASL_SSL
            """)
    void aLoginThatCannotWorkIsRefusedByName(String settings, String cause) {
        assertThatThrownBy(() -> KafkaClientConfig.check(cluster(settings.split("\\+", -1))))
                .isInstanceOf(ConfigException.class)
                .hasMessageContaining(cause)
                .hasMessageNotContaining("hush");
    }

    @Test
    void saslExtensionsAreTakenFromTheJaasOptions() {
        ClusterSettings cluster = cluster(
                "sasl.oauthbearer.token.endpoint.url=file:/token",
                "sasl.jaas.config=M required scope=\"s\" extension_logicalCluster=\"lkc-1\";");

        assertThat(KafkaSecurity.saslExtensions(cluster)).isEqualTo(Map.of("logicalCluster", "lkc-1"));
    }

    @Test
    void aTokenAtAFileUrlIsReadAtEachLogin(@TempDir Path folder) throws IOException {
        Path file = folder.resolve("token");
        TokenSource tokens = KafkaSecurity.tokenSource(cluster("sasl.oauthbearer.token.endpoint.url=" + file.toUri()))
                .orElseThrow();
        for (String token : List.of("first", "second")) {
            Files.writeString(file, token);
            assertThat(tokens.token()).isCompletedWithValue(token);
        }
    }

    private static ClusterSettings cluster(String... client) {
        String file = Stream.of(client)
                .map("\nsluice.cluster.c.client."::concat)
                .collect(Collectors.joining("", "sluice.cluster.c.servers=c:1", ""));
        return Settings.read(new ConfigFile(null, file, Map.of())).clusters().get("c");
    }
}
