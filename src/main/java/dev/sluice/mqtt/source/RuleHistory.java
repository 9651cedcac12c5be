package dev.sluice.mqtt.source;

import dev.sluice.config.NamePattern;
import dev.sluice.config.mqtt.Routes;
import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.store.Store;
import dev.sluice.store.log.TopicState;
import dev.sluice.store.state.MqttInboundStore;
import dev.sluice.store.state.MqttOutboundStore;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/**
 * The present routes, and earlier ones under which a message may yet enter a log. A delayed message and a will keep the
 * topic that they were routed to, however long they wait. Immutable.
 */
final class RuleHistory {
    private static final int MAX_EARLIER = 64;

    final Routes present;
    /** The newest comes first. */
    private final List<Routes> earlier;

    private final List<NamePattern> patterns;

    private RuleHistory(Routes present, List<Routes> earlier) {
        this.present = present;
        this.earlier = earlier;
        this.patterns = patternsOf(all());
    }

    /** Continues the stored history with the routes of this start. */
    static RuleHistory load(Store store, Routes present) {
        byte[] stored = store.retryAfterRepair(store.mqttOutbound()::routes);
        ByteReader in = stored == null ? null : new ByteReader(stored);
        List<Routes> before = in == null ? List.of() : in.list(() -> Routes.read(in));
        RuleHistory history = new RuleHistory(present, stillInUse(store, before, present));
        if (!Arrays.equals(stored, encode(history.all()))) {
            history.save(store);
        }
        return history;
    }

    /** The routes that end now are kept in any case, because messages that they have routed may still be on their way. */
    RuleHistory change(Store store, Routes next) {
        List<Routes> kept = new ArrayList<>(List.of(present));
        kept.addAll(stillInUse(store, earlier, next));
        RuleHistory history = new RuleHistory(next, kept);
        history.save(store);
        return history;
    }

    /** As {@link #change}, but it saves nothing and drops none of the earlier routes. */
    RuleHistory followedBy(Routes next) {
        return new RuleHistory(next, next.hasSameTopics(present) ? earlier : all());
    }

    private static List<Routes> stillInUse(Store store, List<Routes> candidates, Routes present) {
        List<Routes> others = candidates.stream()
                .filter(routes -> !routes.hasSameTopics(present))
                .toList();
        if (others.isEmpty()) {
            return others;
        }
        List<String> awaited = Stream.concat(
                        store.retryAfterRepair(store.mqttInbound()::wills).stream()
                                .map(MqttInboundStore.StoredWill::topic),
                        store.topics().stream()
                                .filter(topic -> topic.delayed() > 0)
                                .map(TopicState::name))
                .distinct()
                .toList();
        return others.stream()
                .filter(routes -> patternsOf(List.of(routes)).stream()
                        .anyMatch(pattern -> awaited.stream().anyMatch(pattern::matches)))
                .limit(MAX_EARLIER)
                .toList();
    }

    private static List<NamePattern> patternsOf(List<Routes> routes) {
        return routes.stream()
                .flatMap(Routes::topicPatterns)
                .distinct()
                .map(text -> NamePattern.of(text).orElseThrow())
                .toList();
    }

    private List<Routes> all() {
        return Stream.concat(Stream.of(present), earlier.stream()).toList();
    }

    boolean mayRoute(String mqttTopic, String topic) {
        return all().stream().anyMatch(routes -> topic.equals(routes.topicOf(mqttTopic)));
    }

    boolean mayRouteTo(String topic) {
        return patterns.stream().anyMatch(pattern -> pattern.matches(topic));
    }

    /** Returns numbers that are the same in each run with the same routes, and with the same history. */
    MqttOutboundStore.RulesHash hash() {
        return new MqttOutboundStore.RulesHash(
                Arrays.hashCode(encode(List.of(present))), Arrays.hashCode(encode(all())));
    }

    private static byte[] encode(List<Routes> list) {
        ByteWriter out = new ByteWriter();
        return out.list(list, routes -> routes.write(out)).toArray();
    }

    private void save(Store store) {
        var unused = store.update(commit -> store.mqttOutbound().putRoutes(commit, encode(all())));
    }
}
