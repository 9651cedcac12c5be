package dev.sluice.config;

import dev.sluice.message.internal.TextValues;
import dev.sluice.message.internal.text.Text;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The TLS and authentication settings for a cluster. Files are read at each connection and never at start, so that they
 * can be renewed, and so that a missing file blocks only its cluster. At most one of {@code username}, {@code token}
 * and {@code oauth} is present.
 *
 * @param saslExtensions names and values that Kafka receives together with a token
 */
public record Credentials(
        boolean tls,
        Optional<PemFile> caFile,
        Optional<TlsIdentity> identity,
        String saslMechanism,
        Optional<String> username,
        Optional<Secret> password,
        Optional<Secret> token,
        Optional<OAuthSettings> oauth,
        Map<String, String> saslExtensions) {

    /** The syntax of RFC 7628, in which the name "auth" is reserved. */
    private static final Pattern EXTENSION = Pattern.compile("(?!auth *=)([A-Za-z]+) *= *([!-~]+)");

    /** @param serversWantTls whether the form of {@code servers} asks for TLS */
    static Credentials read(ConfigSection section, boolean serversWantTls) {
        Optional<PemFile> caFile = PemFile.read(section, "tls-ca-file");
        Optional<TlsIdentity> identity = TlsIdentity.read(section, "tls-certificate-file", "tls-key-file");
        Optional<String> username = section.plainText("username");
        Optional<Secret> password = Secret.read(section, "password");
        Optional<Secret> token = Secret.read(section, "token");
        Optional<OAuthSettings> oauth = OAuthSettings.read(section);
        if (username.isPresent() != password.isPresent()) {
            throw section.error("username", "and password or password-file must be given together");
        }
        if (token.isPresent() && oauth.isPresent()) {
            throw new ConfigException(token.get().setting(), "and oauth-token-url exclude each other");
        }
        boolean bearer = token.isPresent() || oauth.isPresent();
        if (bearer && username.isPresent()) {
            throw section.error("username", "cannot be combined with a token or with OAuth");
        }
        return new Credentials(
                readTls(section, serversWantTls, caFile.isPresent() || identity.isPresent()),
                caFile,
                identity,
                readMechanism(section, bearer),
                username,
                password,
                token,
                oauth,
                readExtensions(section, bearer));
    }

    /** Returns whether the agent logs in with a token, be it given or fetched with OAuth. */
    public boolean hasBearerToken() {
        return token.isPresent() || oauth.isPresent();
    }

    private static boolean readTls(ConfigSection section, boolean serversWantTls, boolean hasTlsFiles) {
        if (!serversWantTls && !hasTlsFiles) {
            return section.choice("tls", "false", "true").equals("true");
        }
        if (section.choice("tls", "true", "false").equals("false")) {
            throw section.error("tls", "is false, but " + (hasTlsFiles ? "a TLS file is set" : "servers asks for TLS"));
        }
        return true;
    }

    private static String readMechanism(ConfigSection section, boolean bearer) {
        Optional<String> given = section.plainText("sasl-mechanism");
        given.flatMap(Credentials::whyUnsupported).ifPresent(reason -> {
            throw section.error("sasl-mechanism", reason);
        });
        if (!bearer && given.filter("oauthbearer"::equalsIgnoreCase).isPresent()) {
            throw section.error("sasl-mechanism", "oauthbearer needs oauth-token-url, token or token-file");
        }
        return bearer
                ? section.choice("sasl-mechanism", "oauthbearer")
                : section.choice("sasl-mechanism", "plain", "scram-sha-256", "scram-sha-512");
    }

    /** Returns the reason for refusing a SASL mechanism, or empty if the agent has it. */
    public static Optional<String> whyUnsupported(String mechanism) {
        String supported = "; the supported mechanisms are PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 and OAUTHBEARER";
        return switch (mechanism.toUpperCase(Locale.ROOT)) {
            case "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER" -> Optional.empty();
            case "GSSAPI", "KERBEROS" -> Optional.of("Kerberos (GSSAPI) is not supported" + supported);
            case "AWS_MSK_IAM" ->
                Optional.of("AWS_MSK_IAM is not supported; for IAM, let a helper write a signed token to a file,"
                        + " and set token-file");
            default -> Optional.of(Text.quote(mechanism) + " is not supported" + supported);
        };
    }

    private static Map<String, String> readExtensions(ConfigSection section, boolean bearer) {
        Map<String, String> extensions = new TreeMap<>();
        for (String item :
                TextValues.parseList(section.plainText("oauth-extensions").orElse(""))) {
            Matcher parts = EXTENSION.matcher(item);
            if (!parts.matches()) {
                throw section.error("oauth-extensions", "must be of the form NAME=VALUE,NAME=VALUE");
            }
            extensions.put(parts.group(1), parts.group(2));
        }
        if (!extensions.isEmpty() && !bearer) {
            throw section.error("oauth-extensions", "needs oauth-token-url, token or token-file");
        }
        return extensions;
    }
}
