package dev.sluice.client;

import dev.sluice.message.KeyLocation;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The default key reader: each key is at a path, or a {@code file:} or {@code data:} URI. */
record KeyFiles(Map<String, KeyLocation> byName, @Nullable KeyLocation forAnyName) implements CryptoKeyReader {
    static KeyFiles of(String location) {
        return new KeyFiles(Map.of(), new KeyLocation(location));
    }

    static KeyFiles of(Map<String, String> locations) {
        Map<String, KeyLocation> byName = new HashMap<>();
        locations.forEach((name, location) -> byName.put(name, new KeyLocation(location)));
        return new KeyFiles(byName, null);
    }

    @Override
    public byte @Nullable [] getPublicKey(String keyName) throws IOException {
        KeyLocation location = byName.getOrDefault(keyName, forAnyName);
        return location == null ? null : location.read();
    }

    @Override
    public byte @Nullable [] getPrivateKey(String keyName) throws IOException {
        return getPublicKey(keyName);
    }
}
