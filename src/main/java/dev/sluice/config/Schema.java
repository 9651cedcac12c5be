package dev.sluice.config;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Every key that there is, and the names that a configuration declares with them. */
public final class Schema {
    static final String CLIENT = "client.";

    private static final List<String> PLAIN = Stream.of(Settings.KEYS, Access.KEYS, ListenerSettings.KEYS)
            .flatMap(keys -> words(keys).stream())
            .map("sluice."::concat)
            .toList();
    private static final Map<String, List<String>> NAMED = Map.of(
            "cluster",
            words(ClusterSettings.KEYS),
            "topic",
            words(TopicSettings.KEYS),
            "table",
            words(TableSettings.KEYS));

    private Schema() {}

    /** All keys, with NAME where the user's name goes. */
    public static List<String> keys() {
        return candidates(List.of("NAME")).toList();
    }

    static void refuseUnknownKeys(ConfigFile file) {
        for (String key : file.keys()) {
            boolean known = PLAIN.contains(key)
                    || NAMED.keySet().stream()
                            .anyMatch(kind -> nameIn(kind, key).isPresent());
            if (known) {
                continue;
            }
            String nearest = nearest(key);
            // Other keys may be there to be referred to, but one that is nearly ours is a slip of the hand.
            if (key.toLowerCase(Locale.ROOT).startsWith("sluice.")
                    || nearest.equals("sluice." + key)
                    || distance(key, nearest) <= 2) {
                throw new ConfigException(key, "unknown key; the nearest is " + nearest);
            }
        }
    }

    /** The clusters, topics or tables that the file or the environment declares. */
    static Set<String> names(ConfigFile file, String kind) {
        Set<String> names = file.keys().stream()
                .flatMap(key -> nameIn(kind, key).stream())
                .collect(Collectors.toCollection(TreeSet::new));
        Set<String> spelled = names.stream().map(ConfigFile::variable).collect(Collectors.toSet());
        String prefix = ConfigFile.variable("sluice." + kind) + "_";
        for (String variable : file.variables()) {
            if (variable.startsWith(prefix)) {
                String rest = variable.substring(prefix.length());
                nameInVariable(kind, rest)
                        .filter(name -> !spelled.contains(name))
                        .ifPresent(
                                name -> names.add(name.toLowerCase(Locale.ROOT).replace('_', '-')));
            }
        }
        return names;
    }

    private static Optional<String> nameInVariable(String kind, String rest) {
        int client = rest.indexOf("_CLIENT_");
        if (kind.equals("cluster") && client > 0) {
            return Optional.of(rest.substring(0, client));
        }
        return settings(kind).stream()
                .map(setting -> "_" + ConfigFile.variable(setting))
                .filter(rest::endsWith)
                .max(Comparator.comparingInt(String::length))
                .map(suffix -> rest.substring(0, rest.length() - suffix.length()));
    }

    private static Optional<String> nameIn(String kind, String key) {
        String prefix = "sluice." + kind + ".";
        // A topic's or table's name may hold dots. A cluster's may not, since the client's keys do.
        int dot = kind.equals("cluster") ? key.indexOf('.', prefix.length()) : key.lastIndexOf('.');
        if (!key.startsWith(prefix) || dot <= prefix.length()) {
            return Optional.empty();
        }
        String setting = key.substring(dot + 1);
        boolean known = settings(kind).contains(setting) || (kind.equals("cluster") && setting.startsWith(CLIENT));
        return known ? Optional.of(key.substring(prefix.length(), dot)) : Optional.empty();
    }

    private static String nearest(String key) {
        List<String> parts = List.of(key.split("\\.", -1));
        List<String> names = new ArrayList<>(parts.subList(Math.min(1, parts.size() - 1), parts.size()));
        if (parts.size() > 4) {
            names.add(String.join(".", parts.subList(2, parts.size() - 1)));
        }
        names.removeIf(name -> NAMED.containsKey(name) || name.isEmpty());
        return candidates(names)
                .min(Comparator.comparingInt(
                        candidate -> candidate.equals("sluice." + key) ? 0 : distance(key, candidate)))
                .orElseThrow();
    }

    private static Stream<String> candidates(List<String> names) {
        return Stream.concat(
                PLAIN.stream(),
                NAMED.keySet().stream()
                        .sorted()
                        .flatMap(kind -> names.stream()
                                .flatMap(name -> settings(kind).stream()
                                        .map(setting -> "sluice." + kind + "." + name + "." + setting))));
    }

    /** Levenshtein's. */
    static int distance(String a, String b) {
        int[] row = IntStream.rangeClosed(0, b.length()).toArray();
        for (int i = 1; i <= a.length(); i++) {
            int diagonal = row[0]++;
            for (int j = 1; j <= b.length(); j++) {
                int replace = diagonal + (a.charAt(i - 1) == b.charAt(j - 1) ? 0 : 1);
                diagonal = row[j];
                row[j] = Math.min(replace, Math.min(row[j], row[j - 1]) + 1);
            }
        }
        return row[b.length()];
    }

    private static List<String> settings(String kind) {
        return NAMED.getOrDefault(kind, List.of());
    }

    private static List<String> words(String text) {
        return List.of(text.split(" ", -1));
    }
}
