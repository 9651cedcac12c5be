package dev.sluice.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TopicPatternsTest {
    private static final String CLUSTERS = "sluice.cluster.a.servers=a:1\nsluice.cluster.b.servers=b:1\n";

    private static Settings read(String text) {
        return read(text, Map.of());
    }

    private static Settings read(String text, Map<String, String> environment) {
        return Settings.read(new ConfigFile(null, CLUSTERS + text, environment));
    }

    @Test
    void eachKeyComesFromTheMostSpecificNameThatSetsIt() {
        Settings settings = read("""
                sluice.topic.sensor-7.priority=4
                sluice.topic."*".priority=1
                sluice.topic."*".ttl=1s
                sluice.topic."*".max-size=1M
                sluice.topic."sensor-*".priority=2
                sluice.topic.sensor-*.ttl=2s
                sluice.topic."*.alarms.v1".priority=3
                """);

        assertThat(Stream.of("other", "sensor-1", "sensor-1.alarms.v1", "sensor-7")
                        .map(settings::topic))
                .extracting(TopicSettings::priority, TopicSettings::ttlMillis, TopicSettings::maxBytes)
                .containsExactly(
                        tuple(1, 1_000L, 1L << 20),
                        tuple(2, 2_000L, 1L << 20),
                        tuple(3, 2_000L, 1L << 20),
                        tuple(4, 2_000L, 1L << 20));
        assertThat(settings.topics()).containsOnlyKeys("sensor-7");
    }

    @Test
    void ofTwoEquallySpecificPatternsTheOneThatSortsLastWins() {
        assertThat(read("sluice.topic.a*.priority=1\nsluice.topic.*z.priority=2")
                        .topic("az")
                        .priority())
                .isOne();
    }

    @Test
    void aTopicCanUndoEveryKeyOfAPattern() {
        Settings settings = read("""
                sluice.topic."*".clusters=a
                sluice.topic."*".ttl=1s
                sluice.topic."*".max-size=1M
                sluice.topic."*".partitions=3
                sluice.topic."*".key-hash=crc32
                sluice.topic.audit.clusters=*
                sluice.topic.audit.ttl=none
                sluice.topic.audit.max-size=none
                sluice.topic.audit.partitions=none
                sluice.topic.audit.key-hash=none
                """);

        assertThat(settings.topic("audit")).isEqualTo(TopicSettings.DEFAULT);
        assertThat(settings.clustersOf("other")).containsExactly("a");
    }

    @Test
    void topicsThatMatchTheSamePatternsShareTheirSettings() {
        Settings settings = read("sluice.topic.*.ttl=1s\nsluice.topic.sensor-*.priority=1");

        assertThat(settings.topic("sensor-1")).isSameAs(settings.topic("sensor-20000"));
    }

    @Test
    void aVariableSetsATopicAndNeverAPattern() {
        Settings settings = read("sluice.topic.sensor-*.ttl=1s", Map.of("SLUICE_TOPIC_SENSOR_TTL", "2s"));

        assertThat(settings.topic("sensor-1").ttlMillis()).isEqualTo(1_000);
        assertThat(settings.topic("sensor").ttlMillis()).isEqualTo(2_000);
    }

    @ParameterizedTest
    @CsvSource({
        "sluice.topic.s*.ttl=soon, sluice.topic.s*.ttl",
        "sluice.topic.s*.clusters=c, no cluster is named",
        "sluice.topic.s?*.ttl=1s, is not a name",
        "sluice.topic.s*.tll=1s, sluice.topic.s*.ttl",
        "sluice.table.s*.topic=t, is not a name"
    })
    void aMistakeInAPatternIsRefusedEvenIfNoTopicMatchesIt(String line, String error) {
        assertThatThrownBy(() -> read(line)).isInstanceOf(ConfigException.class).hasMessageContaining(error);
    }
}
