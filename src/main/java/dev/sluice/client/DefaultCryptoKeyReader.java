package dev.sluice.client;

import dev.sluice.message.internal.KeyLocation;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads each key from a path, or from a {@code file:} or {@code data:} URI. */
record DefaultCryptoKeyReader(
        Map<String, KeyLocation> byName, @Nullable KeyLocation forAnyName) implements CryptoKeyReader {
    static DefaultCryptoKeyReader of(String location) {
        return new DefaultCryptoKeyReader(Map.of(), new KeyLocation(location));
    }

    static DefaultCryptoKeyReader of(Map<String, String> locations) {
        Map<String, KeyLocation> byName = new HashMap<>();
        locations.forEach((name, location) -> byName.put(name, new KeyLocation(location)));
        return new DefaultCryptoKeyReader(byName, null);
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
