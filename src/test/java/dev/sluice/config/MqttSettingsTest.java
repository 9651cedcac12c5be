package dev.sluice.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.config.mqtt.Routes;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MqttSettingsTest {
    private static MqttSettings read(String... lines) {
        String text = Stream.of(lines).map("sluice.mqtt."::concat).collect(Collectors.joining("\n"));
        return Settings.read(new ConfigFile(null, text, Map.of())).mqtt();
    }

    @Test
    void theListenerIsOffByDefaultAndHasRoomForFiveThousandClients() {
        assertThat(read()).isEqualTo(new MqttSettings(false, "127.0.0.1", 1883, 6_144, new Routes("mqtt", List.of())));
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            plant/7/oven/temp,   plant.7,      oven
            plant/7/oven,        plant.7,      oven
            plant/7/debug/x,     chatter,      plant/7/debug/x
            plant/main/debug,    main,         debug
            plant/main/a/b,      main,         a/b
            plant/main,          exact,        plant/main
            plant/Süd 1/oven,    plant.S_d_1,  oven
            plant//oven,         plant.,       oven
            raw/a/b,             a.b,          raw/a/b
            raw,                 _,            raw
            raw/..,              _,            raw/..
            plant/7,             rest,         plant/7
            plants/7/oven,       rest,         plants/7/oven
            $SYS/broker,         rest,         $SYS/broker
            """)
    void theMostSpecificRuleRoutesAMessage(String mqttTopic, String topic, String key) {
        MqttSettings settings = read(
                "rule.a.filter=#",
                "rule.a.topic=rest",
                "rule.b.filter=plant/+line/+sensor/#",
                "rule.b.topic=plant.{line}",
                "rule.b.key={sensor}",
                "rule.c.filter=plant/+/debug/#",
                "rule.c.topic=chatter",
                "rule.d.filter=plant/main/#rest",
                "rule.d.topic=main",
                "rule.d.key={rest}",
                "rule.e.filter=plant/main",
                "rule.e.topic=exact",
                "rule.f.filter=raw/#all",
                "rule.f.topic={all}");

        assertThat(settings.routes().topicOf(mqttTopic)).isEqualTo(topic);
        assertThat(settings.routes().ruleOf(mqttTopic).keyOf(mqttTopic)).isEqualTo(key);
        assertThat(settings.routes().topicPatterns())
                .anyMatch(pattern -> NamePattern.of(pattern).orElseThrow().matches(topic));
    }

    @Test
    void aRuleCanComeFromTheEnvironment() {
        Map<String, String> variables =
                Map.of("SLUICE_MQTT_RULE_LOG_FILTER", "log/#", "SLUICE_MQTT_RULE_LOG_TOPIC", "logs");
        MqttSettings settings =
                Settings.read(new ConfigFile(null, "", variables)).mqtt();

        assertThat(settings.routes().topicOf("log/a")).isEqualTo("logs");
        assertThat(settings.routes().topicOf("other")).isEqualTo("mqtt");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            rule.a.topic=t                                   | sluice.mqtt.rule.a.filter: is missing
            rule.a.filter=a/#                                | sluice.mqtt.rule.a.topic: is missing
            rule.a.filter=a/#/b;rule.a.topic=t               | # must be the last level
            rule.a.filter=a+;rule.a.topic=t                  | a wildcard must be a whole level
            rule.a.filter=+x/+x;rule.a.topic=t               | captures 'x' twice
            rule.a.filter=+x;rule.a.topic={y}                | sluice.mqtt.rule.a.topic: the filter captures no 'y'
            rule.a.filter=+x;rule.a.topic=t;rule.a.key={x    | sluice.mqtt.rule.a.key: has a brace
            rule.a.filter=+x;rule.a.topic=a/{x}              | is not a name
            rule.a.filter=+x;rule.a.topic=t;rule.b.filter=+y;rule.b.topic=u | is the same as that of rule a
            rule.a.filtre=a                                  | sluice.mqtt.rule.a.filter
            enabled=true;host=0.0.0.0                        | sluice.mqtt.host: on an address other than loopback
            """)
    void aMistakeIsNamed(String lines, String error) {
        assertThatThrownBy(() -> read(lines.split(";")))
                .isInstanceOf(ConfigException.class)
                .hasMessageContaining(error);
    }
}
