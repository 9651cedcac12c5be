package dev.sluice.config.mqtt;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Decides which topic a message goes to.
 *
 * @param defaultTopic where the messages go that no rule matches
 * @param rules in the order in which they are tried
 */
public record Routes(String defaultTopic, List<MqttRule> rules) {

    /** Returns the rule that routes the messages of an MQTT topic, if any does. */
    public @Nullable MqttRule ruleOf(String mqttTopic) {
        for (int i = 0; i < rules.size(); i++) {
            if (rules.get(i).matches(mqttTopic)) {
                return rules.get(i);
            }
        }
        return null;
    }

    public String topicOf(String mqttTopic) {
        MqttRule rule = ruleOf(mqttTopic);
        return rule == null ? defaultTopic : rule.topicOf(mqttTopic);
    }

    /** Compares only what {@link #write} keeps, and so neither the rules' names nor their keys. */
    public boolean hasSameTopics(Routes other) {
        return Arrays.equals(
                write(new ByteWriter()).toArray(), other.write(new ByteWriter()).toArray());
    }

    /** Returns all topics that messages can go to, with {@code *} for each capture. */
    public Stream<String> topicPatterns() {
        return Stream.concat(
                Stream.of(defaultTopic), rules.stream().map(rule -> rule.topic().with("*")));
    }

    public ByteWriter write(ByteWriter out) {
        return out.text(defaultTopic)
                .list(
                        rules,
                        rule -> out.text(String.join("/", rule.filter().levels()))
                                .text(rule.topic().toString()));
    }

    public static Routes read(ByteReader in) {
        return new Routes(in.text(), in.list(() -> {
            CapturingFilter filter = CapturingFilter.parse(in.text());
            return new MqttRule("", filter, new NameTemplate(in.text(), filter), null);
        }));
    }
}
