package dev.sluice.mqtt.source;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.config.LiveSettings;
import dev.sluice.config.Settings;
import dev.sluice.config.TableSettings;
import dev.sluice.config.mqtt.Routes;
import dev.sluice.store.Store;
import dev.sluice.store.state.MqttOutboundStore;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/**
 * Decides which messages of a topic MQTT's subscribers see: those whose MQTT topic the rules send to that very topic.
 * So a client that may write to one topic cannot publish, through another listener, under the names of another.
 */
public final class Routing {
    private final Store store;
    private final LiveSettings settings;
    /** The writer thread reads it too. */
    private volatile RuleHistory history;

    private List<byte[]> readOnlyPrefixes;

    public Routing(Store store, LiveSettings settings) {
        this.store = store;
        this.settings = settings;
        history = RuleHistory.load(store, settings.get().mqtt().routes());
        readOnlyPrefixes = readOnlyPrefixes(settings.get());
    }

    /** Returns whether the rules have changed. */
    boolean reconfigure(Settings next) {
        readOnlyPrefixes = readOnlyPrefixes(next);
        Routes routes = next.mqtt().routes();
        boolean hasChanged = !routes.hasSameTopics(history.present);
        history = hasChanged ? history.change(store, routes) : history.followedBy(routes);
        return hasChanged;
    }

    /** The listener follows a reload's rules before {@link #reconfigure} is called. Thread-safe. */
    private RuleHistory current() {
        RuleHistory known = history;
        Routes routes = settings.get().mqtt().routes();
        return routes.equals(known.present) ? known : known.followedBy(routes);
    }

    private static List<byte[]> readOnlyPrefixes(Settings settings) {
        return Stream.concat(
                        Stream.of(MissedNotice.PREFIX),
                        settings.tables().values().stream().map(TableSettings::mqttPrefix))
                .filter(prefix -> !prefix.isEmpty())
                .map(prefix -> prefix.getBytes(UTF_8))
                .toList();
    }

    MqttOutboundStore.RulesHash hash() {
        return history.hash();
    }

    /** Thread-safe. */
    boolean mayHoldMqttMessages(String topic) {
        return current().mayRouteTo(topic);
    }

    /** Returns whether the present rules, or earlier ones that still count, route so. Thread-safe. */
    boolean mayRoute(String mqttTopic, String topic) {
        return current().mayRoute(mqttTopic, topic);
    }

    boolean isVisible(OutboundMessage message, SourceLog log, long position) {
        if (!MqttText.isTopic(message.topicArray(), message.topicOffset(), message.topicLength())
                || isReadOnly(message.topicArray(), message.topicOffset(), message.topicLength())) {
            return false;
        }

        if (position < log.trustedBefore && message.isFromMqtt()) {
            return true;
        }
        Routes routes = settings.get().mqtt().routes();
        // Without rules, the MQTT topic need not be decoded.
        return log.name().equals(routes.rules().isEmpty() ? routes.defaultTopic() : routes.topicOf(message.topic()))
                || (message.isFromMqtt() && mayRoute(message.topic(), log.name()));
    }

    /** Returns whether the topic is under a table's prefix, or under the agent's own. */
    boolean isReadOnly(byte[] topic, int offset, int length) {
        for (int i = 0; i < readOnlyPrefixes.size(); i++) {
            byte[] prefix = readOnlyPrefixes.get(i);
            if (length >= prefix.length
                    && Arrays.equals(topic, offset, offset + prefix.length, prefix, 0, prefix.length)) {
                return true;
            }
        }
        return false;
    }
}
