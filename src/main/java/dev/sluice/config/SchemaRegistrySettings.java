package dev.sluice.config;

import java.net.URI;
import java.net.URISyntaxException;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The schema registry. {@code docs/configuration.md} explains each key.
 *
 * @param url without a slash at its end
 */
public record SchemaRegistrySettings(String url, long requestTimeoutMillis, Credentials credentials) {
    public static final String PREFIX = "sluice.schema-registry.";

    static final String KEYS = ("url request-timeout tls-ca-file tls-certificate-file tls-key-file username password"
                    + " password-file token token-file oauth-extensions " + OAuthSettings.KEYS)
            .replaceAll("\\S+", "schema-registry.$0");

    static Optional<SchemaRegistrySettings> read(ConfigFile file) {
        ConfigSection top = new ConfigSection(file, "sluice.");
        if (Stream.of(KEYS.split(" ", -1)).allMatch(key -> top.text(key).isEmpty())) {
            return Optional.empty();
        }
        ConfigSection section = new ConfigSection(file, PREFIX);
        URI url = readUrl(section);
        boolean https = url.getScheme().equalsIgnoreCase("https");
        Credentials credentials = Credentials.read(section, https);
        if (credentials.tls() && !https) {
            throw section.error("url", "must start with https:// for the TLS files to be used");
        }
        return Optional.of(new SchemaRegistrySettings(
                url.toString().replaceFirst("/+$", ""),
                Math.min(section.millis("request-timeout", 8_000, 500), 3_600_000),
                credentials));
    }

    /** The error does not repeat the URL, which may hold a password. */
    private static URI readUrl(ConfigSection section) {
        ConfigException malformed = section.error(
                "url", "must be one address of the form https://host:port; a login goes into username and password");
        try {
            URI url = new URI(section.required("url"));
            if (!url.toString().matches("(?i)https?://[^/?#@,]+(/[^?#,]*)?") || url.getPort() > 65_535) {
                throw malformed;
            }
            return url;
        } catch (URISyntaxException e) {
            throw malformed;
        }
    }
}
