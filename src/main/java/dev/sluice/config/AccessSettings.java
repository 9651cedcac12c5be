package dev.sluice.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Authentication and TLS for the agent's listeners. Several tokens can be valid at once, so that they can be rotated.
 */
public record AccessSettings(List<String> tokens, List<String> adminTokens, Optional<Tls> tls) {
    static final String KEYS =
            "token token-file admin-token admin-token-file tls.certificate-file tls.key-file tls.client-ca-file";

    private static final Pattern SEPARATORS = Pattern.compile("[,\\s]+");

    /** With {@code clientCaFile}, each client must present a certificate signed by that authority. */
    public record Tls(TlsIdentity identity, Optional<PemFile> clientCaFile) {
        public static Optional<Tls> read(ConfigFile file) {
            ConfigSection section = new ConfigSection(file, "sluice.tls.");
            Optional<TlsIdentity> identity = TlsIdentity.read(section, "certificate-file", "key-file");
            Optional<PemFile> clientCa = PemFile.read(section, "client-ca-file");
            if (clientCa.isPresent() && identity.isEmpty()) {
                throw section.error("key-file", "and sluice.tls.certificate-file are both needed for TLS");
            }
            return identity.map(own -> new Tls(own, clientCa));
        }

        /** Reads the certificates. */
        public List<CertificateValidity> validities() {
            return Stream.concat(
                            Stream.of(CertificateValidity.ofChain(identity)),
                            clientCaFile.map(CertificateValidity::ofAuthorities).stream())
                    .toList();
        }
    }

    static AccessSettings read(ConfigFile file) {
        ConfigSection top = new ConfigSection(file, "sluice.");
        AccessSettings access = new AccessSettings(tokens(top, "token"), tokens(top, "admin-token"), Tls.read(file));
        if (access.adminTokens.stream().anyMatch(access.tokens::contains)) {
            throw top.error("admin-token", "must differ from sluice.token");
        }
        return access;
    }

    /**
     * Returns a token for the command line. If {@code sluice.token} is set, the token file is not read, since the user
     * may lack the permission.
     */
    public static Optional<String> anyToken(ConfigFile file) {
        ConfigSection top = new ConfigSection(file, "sluice.");
        return top.text("token").map(text -> split(top, "token", text)).orElseGet(() -> tokens(top, "token")).stream()
                .findFirst();
    }

    private static List<String> tokens(ConfigSection top, String key) {
        List<String> tokens = new ArrayList<>();
        top.plainText(key).ifPresent(text -> tokens.addAll(split(top, key, text)));
        top.path(key + "-file")
                .map(path -> Secret.inFile(top.prefix() + key + "-file", path).read())
                .ifPresent(text -> tokens.addAll(split(top, key + "-file", text)));
        return List.copyOf(tokens);
    }

    /** Refuses an empty list, which would turn authentication off. */
    private static List<String> split(ConfigSection top, String key, String text) {
        List<String> tokens =
                SEPARATORS.splitAsStream(text).filter(token -> !token.isEmpty()).toList();
        if (tokens.isEmpty() || !tokens.stream().allMatch(token -> token.matches("\\p{Graph}+"))) {
            throw top.error(key, "must hold one or more tokens, of ASCII letters, digits and punctuation");
        }
        return tokens;
    }

    public boolean needsToken() {
        return !tokens.isEmpty();
    }

    public boolean needsCertificate() {
        return tls.flatMap(Tls::clientCaFile).isPresent();
    }

    public boolean accepts(String token) {
        return !token.isEmpty() && (contains(tokens, token) || isAdmin(token));
    }

    public boolean isAdmin(String token) {
        return contains(adminTokens, token);
    }

    private static boolean contains(List<String> known, String token) {
        return !known.isEmpty()
                && known.stream()
                        .anyMatch(candidate -> MessageDigest.isEqual(token.getBytes(UTF_8), candidate.getBytes(UTF_8)));
    }

    /** Refuses a listener that other hosts could use without authentication. */
    void checkHost(String key, String host) {
        if (!HttpEndpoint.isLoopback(host) && !needsToken() && !needsCertificate()) {
            throw new ConfigException(
                    key, "on an address other than loopback, sluice.tls.client-ca-file or sluice.token must be set");
        }
    }

    @Override
    public String toString() {
        return "access";
    }
}
