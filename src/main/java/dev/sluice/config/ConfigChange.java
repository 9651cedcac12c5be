package dev.sluice.config;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * What an edit of the configuration means for a running agent. It has the names of keys, and never a value, which may
 * be a secret.
 *
 * @param effective the edited configuration, in which the keys that need a restart are as they were
 * @param changed the keys that were added, changed or removed, and that a reload applies
 * @param overridden the keys whose edit has no effect, because an environment variable sets them
 */
public record ConfigChange(
        ConfigFile effective, List<String> changed, List<String> needsRestart, List<String> overridden) {

    public static ConfigChange between(ConfigFile running, ConfigFile edited) {
        List<String> changed = new ArrayList<>();
        List<String> needsRestart = new ArrayList<>();
        List<String> overridden = new ArrayList<>();
        Stream.of(running, edited)
                .flatMap(ConfigKeys::givenKeys)
                .distinct()
                .sorted()
                .forEach(key -> {
                    Optional<String> before = running.get(key);
                    Optional<String> after = edited.get(key);
                    if (!before.equals(after)) {
                        // A listener's files can be replaced, but its socket is opened with or without TLS and client
                        // certificates.
                        boolean switchesTls = key.startsWith("sluice.tls.") && before.isPresent() != after.isPresent();
                        (ConfigKeys.isReloadable(key) && !switchesTls ? changed : needsRestart).add(key);
                    } else if (edited.variableOf(key).isPresent()
                            && !written(running, key).equals(written(edited, key))) {
                        overridden.add(key);
                    }
                });
        return new ConfigChange(edited.withKeysOf(running, needsRestart), changed, needsRestart, overridden);
    }

    private static Optional<String> written(ConfigFile file, String key) {
        return Optional.ofNullable(file.entries().get(key)).map(Property::value);
    }

    /**
     * Returns the files of tokens, passwords, keys and certificates that a valid configuration names, by their keys.
     */
    public static Map<String, Path> namedFiles(ConfigFile file) {
        Map<String, Path> files = new TreeMap<>();
        ConfigKeys.givenKeys(file)
                .filter(key -> key.startsWith("sluice.") && key.endsWith("-file"))
                .forEach(key -> new ConfigSection(file, "").path(key).ifPresent(path -> files.put(key, path)));
        return files;
    }
}
