package dev.sluice.config;

import dev.sluice.message.Text;
import java.util.Collection;
import java.util.Comparator;

/** The configuration is wrong. The message names the key and never holds a secret. */
public final class ConfigException extends RuntimeException {
    private static final long serialVersionUID = 1;

    public ConfigException(String subject, String problem) {
        super(Text.printable(subject + ": " + problem));
    }

    /** For a key that should be {@code prefix} and then one of the {@code known} names. */
    public static ConfigException unknown(String key, String prefix, Collection<String> known) {
        String nearest = known.stream()
                .map(prefix::concat)
                .min(Comparator.comparingInt(candidate -> Schema.distance(key, candidate)))
                .orElseThrow();
        return new ConfigException(key, "unknown key; the nearest is " + nearest);
    }
}
