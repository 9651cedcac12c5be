package dev.sluice.reload;

import dev.sluice.config.ConfigFile;
import dev.sluice.config.ConfigKeys;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What an edit of the configuration means for a running agent. It has the names of keys, and never a value, which may
 * be a secret.
 *
 * @param effective the edited configuration, in which the keys that need a restart are as they were
 * @param changed the keys that were added, changed or removed, and that a reload applies
 * @param overridden the keys whose edit has no effect, because an environment variable sets them
 */
record ConfigChange(ConfigFile effective, List<String> changed, List<String> needsRestart, List<String> overridden) {

    static ConfigChange between(ConfigFile running, ConfigFile edited) {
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
                    } else if (!running.overriddenValue(key).equals(edited.overriddenValue(key))) {
                        overridden.add(key);
                    }
                });
        return new ConfigChange(edited.withKeysOf(running, needsRestart), changed, needsRestart, overridden);
    }
}
