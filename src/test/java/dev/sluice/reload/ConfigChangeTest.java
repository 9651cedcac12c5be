package dev.sluice.reload;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.config.ConfigFile;
import dev.sluice.config.Settings;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ConfigChangeTest {
    private static ConfigFile file(String lines) {
        return new ConfigFile(null, lines.replace(' ', '\n'), Map.of("SLUICE_STORE_MAX_SIZE", "5M"));
    }

    @Test
    void eachEditedKeyIsAppliedOrNamed() {
        ConfigChange change = ConfigChange.between(
                file(
                        "sluice.name=a sluice.max-memory=200M sluice.topic.t.ttl=1s sluice.topic.u.ttl=${d} d=1s sluice.token=x"),
                file(
                        "sluice.name=b quarkus.log.level=DEBUG sluice.topic.u.ttl=${d} d=2s sluice.token=x sluice.store.max-size=9M"
                                + " sluice.cluster.c.servers=c:1 sluice.cluster.c.topic-template={name}.{topic}"));

        assertThat(change.changed())
                .containsExactly(
                        "sluice.cluster.c.servers",
                        "sluice.cluster.c.topic-template",
                        "sluice.topic.t.ttl",
                        "sluice.topic.u.ttl");
        assertThat(change.needsRestart()).containsExactly("quarkus.log.level", "sluice.max-memory", "sluice.name");
        assertThat(change.overridden()).containsExactly("sluice.store.max-size");
        Settings effective = Settings.read(change.effective());
        assertThat(effective.memory().maxBytes()).isEqualTo(200 << 20);
        assertThat(effective.clusters().get("c").upstreamTopic("t")).isEqualTo("a.t");
    }

    @Test
    void aKeyThatNeedsARestartIsNamedUntilItIsAsAtTheStart() {
        ConfigFile edited = file("sluice.kafka.port=1");
        ConfigFile running = ConfigChange.between(file(""), edited).effective();

        assertThat(ConfigChange.between(running, edited).needsRestart()).containsExactly("sluice.kafka.port");
        assertThat(ConfigChange.between(running, file("")).needsRestart()).isEmpty();
    }

    @Test
    void theListenersFilesCanBeReplacedButTlsCannotBeTurnedOnOrOff() {
        ConfigChange change = ConfigChange.between(
                file("sluice.tls.certificate-file=a sluice.tls.key-file=k"),
                file("sluice.tls.certificate-file=b sluice.tls.key-file=k sluice.tls.client-ca-file=c"));

        assertThat(change.changed()).containsExactly("sluice.tls.certificate-file");
        assertThat(change.needsRestart()).containsExactly("sluice.tls.client-ca-file");
    }

    /** A part would otherwise be restarted by every reload. */
    @Test
    void settingsFromTheSameKeysAreEqual() {
        String lines = """
                sluice.token=t
                sluice.tls.certificate-file=a
                sluice.tls.key-file=b
                sluice.cluster.k.servers=k:1
                sluice.cluster.k.tls-ca-file=ca
                sluice.cluster.k.tls-certificate-file=a
                sluice.cluster.k.tls-key-file=b
                sluice.cluster.k.username=u
                sluice.cluster.k.password-file=p
                sluice.cluster.k.client.client.id=i
                sluice.cluster.p.servers=pulsar://p
                sluice.cluster.p.oauth-token-url=https://p/token
                sluice.cluster.p.oauth-client-id=i
                sluice.cluster.p.oauth-client-secret=s
                sluice.cluster.p.encryption-keys=k=data:;base64,AAAA
                sluice.topic.*.ttl=1s
                sluice.topic.t.clusters=k
                sluice.table.t.topic=t
                sluice.table.t.indexes=/a,/b
                sluice.table.t.row-ttl=1d
                sluice.cluster.k.monthly-budget=1G
                sluice.schema-registry.url=https://r
                sluice.schema-registry.tls-ca-file=ca
                sluice.client.till.token=u
                sluice.client.till.write=sales-*
                """;

        assertThat(Settings.read(file(lines))).isEqualTo(Settings.read(file(lines)));
        assertThat(ConfigChange.between(file(""), file(lines)).needsRestart())
                .allMatch(key -> key.startsWith("sluice.tls."));
        assertThat(Settings.read(file(lines.replace("AAAA", "BBBB")))).isNotEqualTo(Settings.read(file(lines)));
    }
}
