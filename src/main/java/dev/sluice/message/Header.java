package dev.sluice.message;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.message.internal.text.Text;
import org.jspecify.annotations.Nullable;

/** A property as it is stored. As in Kafka, headers are ordered, may repeat, and hold any bytes or null. */
public final class Header {
    private final String name;
    private final byte[] nameBytes;
    public final byte @Nullable [] value;

    Header(String name, byte @Nullable [] value) {
        this(name, name.getBytes(UTF_8), value);
    }

    private Header(String name, byte[] nameBytes, byte @Nullable [] value) {
        this.name = name;
        this.nameBytes = nameBytes;
        this.value = value;
    }

    /** Consecutive messages tend to have the same headers, so the result shares what it can with {@code earlier}. */
    public static Header read(ByteReader in, @Nullable Header earlier) {
        if (earlier == null || !in.skipIfSized(earlier.nameBytes)) {
            return new Header(in.text(), in.varint() == 0 ? null : in.sized());
        }
        if (in.varint() == 0) {
            return new Header(earlier.name, earlier.nameBytes, null);
        }
        return earlier.value != null && in.skipIfSized(earlier.value)
                ? earlier
                : new Header(earlier.name, earlier.nameBytes, in.sized());
    }

    public void write(ByteWriter out) {
        out.sized(nameBytes).varint(value == null ? 0 : 1);
        if (value != null) {
            out.sized(value);
        }
    }

    public static String checkName(String name) {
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
