package dev.sluice.config;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The topic settings that are given by pattern, as in {@code sluice.topic."sensor-*".ttl}. Each key is taken from the
 * most specific matching pattern that sets it. Thread-safe.
 *
 * <p>Nothing is kept for each topic. All topics that match the same patterns share one {@link TopicSettings}, and a
 * lookup allocates only the first time that it meets a combination of patterns.
 */
public final class TopicPatterns {
    /** A lookup tries every pattern. */
    private static final int MAX_PATTERNS = 200;

    private record Rule(NamePattern pattern, Map<String, String> keys, TopicSettings settings) {}

    /** The settings under some of the rules, and the combinations that add one less specific rule, by its index. */
    private record Combination(
            Map<String, String> keys, TopicSettings settings, AtomicReferenceArray<@Nullable Combination> next) {}

    /** The most specific comes first. */
    private final List<Rule> rules;

    private final Set<String> clusters;
    private final Combination noMatch;

    private TopicPatterns(List<Rule> rules, Set<String> clusters) {
        this.rules = rules;
        this.clusters = clusters;
        this.noMatch = new Combination(Map.of(), TopicSettings.DEFAULT, new AtomicReferenceArray<>(rules.size()));
    }

    static TopicPatterns read(ConfigFile file, Set<String> clusters) {
        List<Rule> rules = new ArrayList<>();
        for (String text : ConfigKeys.declaredNames(file, "topic")) {
            if (NamePattern.hasWildcard(text)) {
                ConfigSection section = TopicSettings.section(file, text);
                if (rules.size() == MAX_PATTERNS) {
                    throw new ConfigException(
                            section.anyGivenKey(), "topics may have at most " + MAX_PATTERNS + " patterns");
                }
                NamePattern pattern = NamePattern.parse(section.anyGivenKey(), text);
                TopicSettings settings = TopicSettings.read(file, text, clusters);
                rules.add(new Rule(pattern, givenKeys(section), settings));
            }
        }
        rules.sort(Comparator.comparing(Rule::pattern, NamePattern.MOST_SPECIFIC_FIRST));
        return new TopicPatterns(List.copyOf(rules), clusters);
    }

    /** Reads a topic that the file names in full. Its own keys win over those of the patterns. */
    TopicSettings readTopic(ConfigFile file, String topic) {
        // Read by itself first, so that an error names the variable or the key that the user wrote.
        TopicSettings own = TopicSettings.read(file, topic, clusters);
        Map<String, String> inherited = match(topic).keys;
        return inherited.isEmpty() ? own : parse(merge(givenKeys(TopicSettings.section(file, topic)), inherited));
    }

    /** Returns the settings of a topic that the configuration does not name in full. */
    TopicSettings settingsOf(String topic) {
        return match(topic).settings;
    }

    /** Returns each pattern's own settings, as if it were the only one. */
    public Stream<TopicSettings> stream() {
        return rules.stream().map(Rule::settings);
    }

    private Combination match(String topic) {
        Combination found = noMatch;
        for (int i = 0; i < rules.size(); i++) {
            if (rules.get(i).pattern.matches(topic)) {
                found = extend(found, i);
            }
        }
        return found;
    }

    /** Two threads may create the same combination. Either result is right. */
    private Combination extend(Combination base, int ruleIndex) {
        Combination extended = base.next.get(ruleIndex);
        if (extended == null) {
            Map<String, String> keys = merge(base.keys, rules.get(ruleIndex).keys);
            extended = new Combination(keys, parse(keys), new AtomicReferenceArray<>(rules.size()));
            base.next.set(ruleIndex, extended);
        }
        return extended;
    }

    private static Map<String, String> givenKeys(ConfigSection section) {
        Map<String, String> keys = new HashMap<>();
        for (String key : TopicSettings.KEYS.split(" ", -1)) {
            section.text(key).ifPresent(value -> keys.put(key, value));
        }
        return keys;
    }

    private static Map<String, String> merge(Map<String, String> winning, Map<String, String> others) {
        Map<String, String> merged = new HashMap<>(others);
        merged.putAll(winning);
        return merged;
    }

    /** Cannot fail, because each key has been checked, and no key of a topic restricts another. */
    private TopicSettings parse(Map<String, String> keys) {
        return TopicSettings.read(ConfigFile.literal("sluice.topic.*.", keys), "*", clusters);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof TopicPatterns patterns && rules.equals(patterns.rules);
    }

    @Override
    public int hashCode() {
        return rules.hashCode();
    }
}
