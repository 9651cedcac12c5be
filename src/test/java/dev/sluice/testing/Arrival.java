package dev.sluice.testing;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.Map;

/** A message as a stock consumer gets it. Bytes are held as ISO 8859-1, which keeps each one. */
public record Arrival(
        int partition, String key, String value, String orderingKey, long eventTime, Map<String, String> properties) {
    public static String bytes(byte[] bytes) {
        return bytes == null ? null : new String(bytes, ISO_8859_1);
    }

    public String id() {
        return properties.get("sluice-id");
    }
}
