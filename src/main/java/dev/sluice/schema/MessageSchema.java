package dev.sluice.schema;

import org.jspecify.annotations.Nullable;

/**
 * The schema that a broker has for a message. A part without a schema is taken as it is.
 *
 * @param isInlinePair whether the payload is Pulsar's inline KeyValue, which holds a key of its own besides the value
 */
public record MessageSchema(
        @Nullable SchemaSource key, @Nullable SchemaSource value, boolean isInlinePair) {
    public int chars() {
        return (key == null ? 0 : key.chars()) + (value == null ? 0 : value.chars());
    }
}
