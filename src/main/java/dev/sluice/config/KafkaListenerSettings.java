package dev.sluice.config;

import java.util.Optional;

/**
 * The Kafka listener's settings. {@code docs/configuration.md} explains each key.
 *
 * @param advertisedHost if empty, each client is told the address that it connected to
 * @param advertisedPort if 0, each client is told the port that it connected to
 */
public record KafkaListenerSettings(
        boolean enabled,
        String host,
        int port,
        Optional<String> advertisedHost,
        int advertisedPort,
        int maxConnections,
        long maxTransactionBytes) {
    static final String KEYS = "kafka.enabled kafka.host kafka.port kafka.advertised-host kafka.advertised-port"
            + " kafka.max-connections kafka.max-transaction-size";

    static KafkaListenerSettings read(ConfigFile file, AccessSettings access) {
        ConfigSection section = new ConfigSection(file, "sluice.kafka.");
        KafkaListenerSettings listener = new KafkaListenerSettings(
                section.choice("enabled", "true", "false").equals("true"),
                section.plainText("host").orElse("127.0.0.1"),
                (int) section.number("port", 7471, 0, 65_535),
                section.plainText("advertised-host"),
                (int) section.number("advertised-port", 0, 0, 65_535),
                (int) section.number(
                        "max-connections", MemorySettings.read(file).scaleDown(512), 1, 65_536),
                section.bytes("max-transaction-size", 32 << 20, 1 << 10, 256 << 20));
        if (listener.advertisedHost
                .filter(host -> host.matches("[^:]*:[^:]*|.*[/\\s].*"))
                .isPresent()) {
            throw section.error("advertised-host", "is a name or an address alone; the port goes in advertised-port");
        }
        if (listener.enabled) {
            access.checkHost("sluice.kafka.host", listener.host);
        }
        return listener;
    }
}
