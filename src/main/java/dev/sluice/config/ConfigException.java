package dev.sluice.config;

import dev.sluice.message.internal.text.Text;
import java.util.Collection;
import java.util.Comparator;

/** The configuration is wrong. The message names the key and never holds a secret. */
public final class ConfigException extends RuntimeException {
    private static final long serialVersionUID = 1;

    public ConfigException(String subject, String problem) {
        super(Text.printable(subject + ": " + problem));
    }

    /**
     * Creates the error for an unknown key, and suggests the nearest of the {@code known} names under {@code prefix}.
     */
    public static ConfigException unknownKey(String key, String prefix, Collection<String> known) {
        String nearest = known.stream()
                .map(prefix::concat)
                .min(Comparator.comparingInt(candidate -> ConfigKeys.editDistance(key, candidate)))
                .orElseThrow();
        return new ConfigException(key, "unknown key; the nearest is " + nearest);
    }
}
