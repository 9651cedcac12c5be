package dev.sluice.message;

import static java.nio.charset.StandardCharsets.UTF_8;

import org.jspecify.annotations.Nullable;

/** A property as it is stored: as in Kafka, headers are ordered, may repeat, and hold any bytes or null. */
public final class Header {
    private final String name;
    final byte @Nullable [] value;

    Header(String name, byte @Nullable [] value) {
        this.name = name;
        this.value = value;
    }

    static String checkName(String name) {
        if (name.isEmpty() || name.startsWith("sluice-")) {
            throw new InvalidMessageException(
                    "properties",
                    Text.quote(name) + " cannot be used: a name is not empty and does not start with sluice-");
        }
        return name;
    }

    public String name() {
        return name;
    }

    public byte @Nullable [] bytes() {
        return value == null ? null : value.clone();
    }

    public @Nullable String text() {
        return value == null ? null : new String(value, UTF_8);
    }
}
