package dev.sluice.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.sluice.config.advice.StockClientKeys;
import dev.sluice.upstream.Connectors;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SettingsTest {
    private static final String CLUSTERS =
            "sluice.cluster.cloud.servers=a:1\nsluice.cluster.hq.servers=pulsar://hq:6650\n";

    @Test
    void withNoFileTheDefaultsHold() {
        Settings settings = read("", Map.of());
        assertThat(settings.http().url()).isEqualTo("http://127.0.0.1:7470");
        assertThat(settings.storePath()).isEqualTo(Path.of("data"));
        assertThat(settings.maxStoreBytes()).isEqualTo(1L << 30);
        assertThat(settings.name()).isNotBlank();
    }

    @Test
    void aFileAsPeopleSaveItReadsAsACleanOne() {
        Settings settings = read(
                String.join(
                        "\r\n",
                        "\uFEFFsluice.name = line-7 ",
                        "",
                        "# a comment",
                        "  sluice.store.max-size: 1.5 GiB\t",
                        "sluice.cluster.cloud.servers=a:1, \\",
                        "  b:2",
                        "sluice.cluster.cloud.type=Kafka",
                        "sluice.cluster.cloud.client.\"security.protocol\"=SSL",
                        "sluice.topic.\"a.b\".clusters=none",
                        "sluice.topic.c.d.retention=7d"),
                Map.of());
        assertThat(settings.name()).isEqualTo("line-7");
        assertThat(settings.maxStoreBytes()).isEqualTo(3L << 29);
        assertThat(settings.clusters().get("cloud").servers()).isEqualTo("a:1,b:2");
        assertThat(settings.clusters().get("cloud").client()).isEqualTo(Map.of("security.protocol", "SSL"));
        assertThat(settings.clustersOf("a.b")).isEmpty();
        assertThat(settings.clustersOf("c.d")).containsExactly("cloud");
        assertThat(settings.topic("c.d").retentionMillis()).isEqualTo(604_800_000);
    }

    @Test
    void theEnvironmentOverridesDeclaresAndIsReferredTo() throws Exception {
        Settings settings = read(
                "sluice.name=${SITE}-${LINE:7}\nsluice.store.max-size=1G\nsluice.cluster.eu_1.servers=a:1\nsluice.cluster.eu_1.username=u\nsluice.cluster.eu_1.password=pa$$word",
                Map.of(
                        "SITE",
                        "oslo",
                        "SLUICE_STORE_MAX_SIZE",
                        "2M",
                        "SLUICE_CLUSTER_EU_1_SERVERS",
                        "b:2",
                        "SLUICE_CLUSTER_US_EAST_SERVERS",
                        "c:3",
                        "SLUICE_CLUSTER_US_EAST_CLIENT_LINGER_MS",
                        "9",
                        "SLUICE_URL",
                        "ignored"));
        assertThat(settings.name()).isEqualTo("oslo-7");
        assertThat(settings.maxStoreBytes()).isEqualTo(2 << 20);
        assertThat(settings.clusters().values())
                .extracting(cluster -> cluster.name() + "=" + cluster.servers())
                .containsExactly("eu_1=b:2", "us-east=c:3");
        assertThat(settings.clusters().get("us-east").client()).isEqualTo(Map.of("linger.ms", "9"));
        assertThat(settings.clusters()
                        .get("eu_1")
                        .credentials()
                        .password()
                        .orElseThrow()
                        .read())
                .isEqualTo("pa$$word");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            sluice.store.maxsize=1G                       | unknown key; the nearest is sluice.store.max-size
            sluice.cluster.cloud.server=a:1               | the nearest is sluice.cluster.cloud.servers
            sluice.clusters.cloud.servers=a:1             | the nearest is sluice.cluster.cloud.servers
            sluce.table.latest.topic=t                    | the nearest is sluice.table.latest.topic
            store.path=x                                  | the nearest is sluice.store.path
            sluice.cluster.hq.monthly-quota=1G            | unknown key; docs/configuration.md lists the keys
            sluice.cluster.cloud.ca-file=x                | the nearest is sluice.cluster.cloud.tls-ca-file
            sluice.cluster.cloud.bootstrap-servers=a:1    | write instead: sluice.cluster.cloud.servers=a:1
            sluice.cluster.cloud.sasl-mechanizm=plain     | the nearest is sluice.cluster.cloud.sasl-mechanism
            sluice.cluster.servers=a:1                    | the form sluice.cluster.NAME.servers
            sluice.cluster.eu.west.servers=a:1            | with no dot in NAME
            sluice.topic.a/b.ttl=1h                       | 'a/b' is not a name
            sluice.store.max–size=1G                      | has the character U+2013
            %prod.sluice.name=x                           | profiles are not supported
            quarkus.http.prot=8080                        | the nearest is quarkus.http.port
            colour=blue                                   | to which no value refers
            bootstrap.servers=Endpoint=sb://a;Key=hush    | write instead: sluice.cluster.cloud.servers=...
            security.protocol=SSL                         | write instead: sluice.cluster.cloud.client.security.protocol=SSL
            sluice.cluster.cloud.client.sasl.username=u   | write instead: sluice.cluster.cloud.username=...
            sluice.cluster.cloud.client.group.id=g        | remove it
            spring.kafka.producer.linger-ms=5             | write instead: sluice.cluster.cloud.linger=5ms
            tlsTrustCertsFilePath=ca.pem                  | write instead: sluice.cluster.hq.tls-ca-file=ca.pem
            authParams=file:///run/jwt                    | write instead: sluice.cluster.hq.token-file=/run/jwt
            sluice.store.path=C:\\data                     | write each backslash as
            sluice.store.path=“data”                      | quotes
            sluice.store.path=data ; mine                 | comments after a value
            sluice.store.max-size=lots                    | 'lots' is not a size
            sluice.store.path=data # mine                 | comments after a value
            sluice.store.path="data"                      | quotes
            sluice.store.path=a\\u0000b                   | is not a path
            sluice.name=${NOBODY}                         | which is not set
            sluice.name=${sluice.name}                    | in a circle
            sluice.topic.t.clusters=                      | is blank; write none
            sluice.topic.t.clusters=clod                  | the known ones are cloud, hq
            sluice.topic.t.ttl=10                         | give a unit
            sluice.cluster.cloud.servers=b:2              | is set twice
            sluice.cluster.new.servers=broker             | of the form host:9092
            sluice.cluster.cloud.reaches=eu               | for Pulsar clusters only
            sluice.cluster.hq.delivery=exactly-once       | for Kafka clusters only
            sluice.cluster.cloud.topic-template={topik}   | does not give a topic's name
            sluice.cluster.cloud.client.retries=0         | would let messages be lost or overtaken
            sluice.cluster.cloud.client.acks=1            | is set with acks
            sluice.cluster.cloud.client.lingerms=1        | the nearest is sluice.cluster.cloud.client.linger.ms
            sluice.cluster.cloud.client.linger.ms=soon    | Not a number
            sluice.cluster.hq.client.sendTimeoutMs=1      | unknown key
            quarkus.http.host=0.0.0.0                     | sluice.token must be set
            """)
    void aMistakeStopsTheStartAndNamesItsKey(String line, String problem) {
        assertThatThrownBy(() -> read(CLUSTERS + line, Map.of()))
                .isInstanceOf(ConfigException.class)
                .hasMessageStartingWith(line.substring(0, line.indexOf('=')) + ": ")
                .hasMessageContaining(problem);
    }

    @Test
    void aPastedClientFileIsAnsweredWithLinesThatWork() {
        String pasted = """
                bootstrap.servers=broker:9092
                security.protocol=SASL_SSL
                sasl.mechanism=PLAIN
                sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \\
                    username="u" password="hush";
                session.timeout.ms=45000
                acks=-1
                compression.type=lz4
                """;
        String error = catchThrowable(() -> read(pasted, Map.of())).getMessage();
        assertThat(error).contains("session.timeout.ms: ", "remove it").doesNotContain("hush");

        String rewritten = Pattern.compile("write instead: (\\S+)")
                .matcher(error)
                .results()
                .map(
                        line -> line.group(1)
                                .replace(
                                        "...",
                                        "org.apache.kafka.common.security.plain.PlainLoginModule required username=u password=p;"))
                .collect(Collectors.joining("\n"));
        ClusterSettings cluster = read(rewritten, Map.of()).clusters().get("NAME");
        assertThat(List.of(cluster.servers(), cluster.acks(), cluster.compression()))
                .containsExactly("broker:9092", "all", "lz4");
        assertThat(cluster.client())
                .containsEntry("security.protocol", "SASL_SSL")
                .containsKeys("sasl.mechanism", "sasl.jaas.config");
    }

    @Test
    void theKeysThatAreSuggestedUnderClientExist() {
        for (String name : StockClientKeys.PASSED_ON) {
            String key = "sluice.cluster." + (StockClientKeys.isPulsars(name) ? "hq" : "cloud") + ".client." + name;
            assertThat(String.valueOf(catchThrowable(() -> read(CLUSTERS + key + "=1", Map.of()))))
                    .doesNotContain("unknown key");
        }
    }

    @Test
    void aClusterThatATypoDeclaresIsTracedToTheTypo() {
        assertThatThrownBy(() -> read(CLUSTERS + "sluice.cluster.clod.tls=true", Map.of()))
                .hasMessageEndingWith("is missing, although sluice.cluster.clod.tls is set");
        assertThatThrownBy(() -> read(CLUSTERS, Map.of("SLUICE_CLUSTER_CLOUD_SASL_USERNAME", "u")))
                .hasMessageEndingWith("although SLUICE_CLUSTER_CLOUD_SASL_USERNAME is set");
    }

    @Test
    void aKeyOfTheUsersOwnIsAllowedIfAValueRefersToIt() {
        String text =
                "site=oslo\nline=7\nbootstrap.servers=a:1\nsluice.cluster.c.servers=${bootstrap.servers}\nwhere=${site}-${line:1}";
        assertThat(read(text, Map.of("SLUICE_NAME", "${where}")).name()).isEqualTo("oslo-7");
        assertThatThrownBy(() -> read(text, Map.of())).hasMessageStartingWith("where: unknown key");
    }

    @ParameterizedTest
    @ValueSource(strings = {"hush", "hush==", "eyJ.hush.sig", "[hush]", "; hush=1", "// hush", "hush: now"})
    void aStrayLineIsReportedByItsNumberOnly(String line) {
        assertThatThrownBy(() -> read("# a comment \\\nsluice.name=\\\n  a\n" + line, Map.of()))
                .hasMessageStartingWith("line 4 of ")
                .hasMessageNotContaining("hush");
    }

    @Test
    void aVariableThatIsMeantAsAKeyMustBeOne() {
        assertThatThrownBy(() -> read("", Map.of("SLUICE_STORE_MAXSIZE", "1G")))
                .hasMessageContaining("the nearest is SLUICE_STORE_MAX_SIZE");
        assertThatThrownBy(() -> read(CLUSTERS, Map.of("SLUICE_CLUSTER_CLOUD_SECURITY_PROTOCOL", "SSL")))
                .hasMessageContaining("starts with SLUICE_CLUSTER_CLOUD_CLIENT_");
        assertThatThrownBy(() -> read("", Map.of("SLUICE_STORE_MAX_SIZE", "lots")))
                .hasMessageEndingWith("(set by SLUICE_STORE_MAX_SIZE)");
        Map<String, String> others = Map.of(
                "SLUICE_URL",
                "u",
                "SLUICE_TRACE",
                "1",
                "SLUICE_HOME",
                "/",
                "SLUICE_SERVICE_HOST",
                "h",
                "SLUICE_PORT",
                "p");
        assertThat(read(CLUSTERS, others).clusters()).containsOnlyKeys("cloud", "hq");
    }

    @Test
    void theEnvironmentCannotOpenOtherQuarkusListeners() {
        for (String variable : List.of("QUARKUS_HTTP_DOMAIN_SOCKET_ENABLED", "_PROD_QUARKUS_MANAGEMENT_ENABLED")) {
            assertThatThrownBy(() -> read("", Map.of(variable, "true")))
                    .hasMessageStartingWith(variable + ": would get round");
        }
    }

    @Test
    void theManualHasEveryKey() throws Exception {
        String manual = Files.readString(Path.of("docs/configuration.md"));
        List<String> names = ConfigKeys.keysFor(kind -> List.of("NAME"))
                .map(key -> "`" + key.replaceFirst(".*NAME\\.", "") + "`")
                .toList();
        assertThat(manual).contains(names);
    }

    private static Settings read(String text, Map<String, String> environment) {
        Settings settings = Settings.read(new ConfigFile(null, text, environment));
        for (ClusterSettings cluster : settings.clusters().values()) {
            Connectors.forCluster(cluster).validate(cluster);
        }
        return settings;
    }
}
