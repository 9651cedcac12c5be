package dev.sluice.message;

import static java.nio.charset.StandardCharsets.UTF_8;

import org.jspecify.annotations.Nullable;

/** A property as it is stored. As in Kafka, headers are ordered, may repeat, and hold any bytes or null. */
public final class Header {
    private final String name;
    final byte[] nameBytes;
    final byte @Nullable [] value;

    Header(String name, byte[] nameBytes, byte @Nullable [] value) {
        this.name = name;
        this.nameBytes = nameBytes;
        this.value = value;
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
