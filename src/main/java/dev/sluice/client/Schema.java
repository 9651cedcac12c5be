package dev.sluice.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;

/** Decodes a payload into a value. */
@FunctionalInterface
public interface Schema<T> {
    Schema<byte[]> BYTES = bytes -> bytes;
    Schema<String> STRING = bytes -> new String(bytes, UTF_8);

    T decode(byte[] bytes) throws IOException;
}
