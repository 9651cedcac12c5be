package dev.sluice.upstream.kafka.client;

import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;

/** Reads values from a topic's configuration, as the admin client returns it. */
public final class TopicConfigs {
    private TopicConfigs() {}

    public static long number(Config config, String name, long fallback) {
        return Long.parseLong(text(config, name, Long.toString(fallback)));
    }

    public static String text(Config config, String name, String fallback) {
        ConfigEntry entry = config.get(name);
        return entry == null || entry.value() == null ? fallback : entry.value();
    }
}
