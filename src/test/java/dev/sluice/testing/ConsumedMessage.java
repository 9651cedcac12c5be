package dev.sluice.testing;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.Map;

/** A message as a stock consumer receives it. Bytes are decoded as ISO 8859-1, which preserves every byte. */
public record ConsumedMessage(
        int partition, String key, String value, String orderingKey, long eventTime, Map<String, String> properties) {
    public static String latin1(byte[] bytes) {
        return bytes == null ? null : new String(bytes, ISO_8859_1);
    }

    public String id() {
        return properties.get("sluice-id");
    }
}
