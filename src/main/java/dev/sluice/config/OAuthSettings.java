package dev.sluice.config;

import java.net.URI;
import java.net.URISyntaxException;
import java.util.Optional;
import java.util.stream.Stream;

/** The settings for OAuth's client-credentials flow. {@code docs/configuration.md} explains each key. */
public record OAuthSettings(
        URI tokenUrl, String clientId, Secret clientSecret, Optional<String> scope, Optional<String> audience) {

    static final String KEYS =
            "oauth-token-url oauth-client-id oauth-client-secret oauth-client-secret-file oauth-scope oauth-audience";

    static Optional<OAuthSettings> read(ConfigSection section) {
        if (Stream.of(KEYS.split(" ", -1)).allMatch(key -> section.text(key).isEmpty())) {
            return Optional.empty();
        }
        return Optional.of(new OAuthSettings(
                readUrl(section),
                section.required("oauth-client-id"),
                Secret.read(section, "oauth-client-secret")
                        .orElseThrow(() -> section.error("oauth-client-secret", "or its -file is missing")),
                section.plainText("oauth-scope"),
                section.plainText("oauth-audience")));
    }

    /** The error does not repeat the URL, which may hold a password. */
    private static URI readUrl(ConfigSection section) {
        ConfigException malformed =
                section.error("oauth-token-url", "must be of the form https://host/path, without a user or password");
        try {
            URI url = new URI(section.required("oauth-token-url"));
            if (!url.toString().matches("(?i)https?://[^/?#@]+([/?].*)?") || url.getPort() > 65_535) {
                throw malformed;
            }
            return url;
        } catch (URISyntaxException e) {
            throw malformed;
        }
    }
}
