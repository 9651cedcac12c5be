package dev.sluice.config;

import dev.sluice.config.mqtt.CapturingFilter;
import dev.sluice.config.mqtt.MqttRule;
import dev.sluice.config.mqtt.NameTemplate;
import dev.sluice.config.mqtt.Routes;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The MQTT listener's settings. {@code docs/configuration.md} explains each key. */
public record MqttSettings(boolean enabled, String host, int port, int maxConnections, Routes routes) {
    static final String KEYS = "mqtt.enabled mqtt.host mqtt.port mqtt.max-connections mqtt.topic";
    static final String RULE_KEYS = "filter topic key";

    /** By default there is one connection for each of these in the budget, which leaves most of it to other work. */
    private static final int BUDGET_BYTES_PER_CONNECTION = 32 << 10;

    private static final int BUDGET_BYTES_PER_TLS_CONNECTION = 96 << 10;

    static MqttSettings read(ConfigFile file, AccessSettings access) {
        ConfigSection section = new ConfigSection(file, "sluice.mqtt.");
        long connections = MemorySettings.read(file)
                .maxConnections(
                        access.tls().isPresent() ? BUDGET_BYTES_PER_TLS_CONNECTION : BUDGET_BYTES_PER_CONNECTION);
        MqttSettings listener = new MqttSettings(
                section.choice("enabled", "false", "true").equals("true"),
                section.plainText("host").orElse("127.0.0.1"),
                (int) section.number("port", 1883, 0, 65_535),
                (int) section.number("max-connections", connections, 1, 1_000_000),
                new Routes(section.checkName("topic", section.plainText("topic").orElse("mqtt")), readRules(file)));
        if (listener.enabled) {
            access.checkHost("sluice.mqtt.host", listener.host);
        }
        return listener;
    }

    private static List<MqttRule> readRules(ConfigFile file) {
        Collection<MqttRule> rules = Settings.readEach(file, "mqtt.rule", name -> readRule(file, name))
                .values();
        Map<String, String> ruleOfFilter = new HashMap<>();
        for (MqttRule rule : rules) {
            String other = ruleOfFilter.put(rule.filter().withoutNames(), rule.name());
            if (other != null) {
                throw ruleSection(file, rule.name())
                        .error(
                                "filter",
                                "is the same as that of rule " + other + ", and a message goes to one topic only");
            }
        }
        return rules.stream().sorted(MqttRule.MOST_SPECIFIC_FIRST).toList();
    }

    private static MqttRule readRule(ConfigFile file, String name) {
        ConfigSection section = ruleSection(file, name);
        CapturingFilter filter = section.checked("filter", () -> CapturingFilter.parse(section.required("filter")));
        NameTemplate topic = section.checked("topic", () -> new NameTemplate(section.required("topic"), filter));
        section.checkName("topic", topic.with("_"));
        Optional<NameTemplate> key =
                section.plainText("key").map(text -> section.checked("key", () -> new NameTemplate(text, filter)));
        return new MqttRule(name, filter, topic, key.orElse(null));
    }

    private static ConfigSection ruleSection(ConfigFile file, String name) {
        return new ConfigSection(file, "sluice.mqtt.rule." + name + ".");
    }
}
