package dev.sluice.message;

/** Where the key of a {@link KeyValue} is encoded, as in Pulsar. */
public enum KeyValueEncodingType {
    /** In the payload, before the value. The message's own key is free for another use. */
    INLINE,
    /** As the message's key. */
    SEPARATED
}
