package dev.sluice.config;

/** The Kafka listener. {@code docs/configuration.md} explains each key. */
public record ListenerSettings(boolean enabled, String host, int port) {
    static final String KEYS = "kafka.enabled kafka.host kafka.port";

    static ListenerSettings read(ConfigFile file, Access access) {
        Section section = new Section(file, "sluice.kafka.");
        ListenerSettings listener = new ListenerSettings(
                section.choice("enabled", "true", "false").equals("true"),
                section.plainText("host").orElse("127.0.0.1"),
                (int) section.number("port", 7471, 0, 65_535));
        if (listener.enabled) {
            access.checkHost("sluice.kafka.host", listener.host);
        }
        return listener;
    }
}
