package dev.sluice.config;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * A Pulsar cluster's keys for end-to-end encryption.
 *
 * @param publicKeys the keys to encrypt with, by the names under which consumers look up the matching private keys
 */
public record EncryptionKeys(Map<String, PemFile> publicKeys, List<PemFile> privateKeys) {
    static EncryptionKeys read(ConfigSection section) {
        Map<String, PemFile> publicKeys = new TreeMap<>();
        for (String item : items(section, "encryption-keys")) {
            String[] parts = item.split("\\s*=\\s*", 2);
            if (parts.length < 2 || !parts[0].matches("[\\w.-]+")) {
                throw section.error("encryption-keys", "must be of the form NAME=FILE,NAME=FILE");
            }
            publicKeys.put(parts[0], file(section, "encryption-keys", parts[1]));
        }
        return new EncryptionKeys(
                publicKeys,
                items(section, "decryption-keys").stream()
                        .map(item -> file(section, "decryption-keys", item))
                        .toList());
    }

    private static PemFile file(ConfigSection section, String key, String location) {
        return section.checked(key, () -> PemFile.ofKeyLocation(section.prefix() + key, location));
    }

    /** Splits at commas, except for the comma inside a data: URI. */
    private static List<String> items(ConfigSection section, String key) {
        return section.plainText(key)
                .map(text -> List.of(text.split("\\s*(?<!base64),\\s*", -1)))
                .orElse(List.of());
    }
}
