package dev.sluice.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** Who may use the agent's listeners, and how they are encrypted. Several tokens are valid at once for a rotation. */
public record Access(List<String> tokens, List<String> adminTokens, Optional<Tls> tls) {
    static final String KEYS =
            "token token-file admin-token admin-token-file tls.certificate-file tls.key-file tls.client-ca-file";

    private static final Pattern SEPARATORS = Pattern.compile("[,\\s]+");

    /** PEM files. With {@code clientCaFile}, each client must show a certificate that it has signed. */
    public record Tls(Path certificateFile, Path keyFile, Optional<Path> clientCaFile) {
        public static Optional<Tls> read(ConfigFile file) {
            Section section = new Section(file, "sluice.tls.");
            Optional<Path> certificate = section.path("certificate-file");
            Optional<Path> key = section.path("key-file");
            Optional<Path> clientCa = section.path("client-ca-file");
            if (certificate.isPresent() != key.isPresent() || (clientCa.isPresent() && key.isEmpty())) {
                throw section.problem("key-file", "and sluice.tls.certificate-file are both needed for TLS");
            }
            return certificate.map(path -> new Tls(path, key.orElseThrow(), clientCa));
        }
    }

    static Access read(ConfigFile file) {
        Section top = new Section(file, "sluice.");
        Access access = new Access(tokens(top, "token"), tokens(top, "admin-token"), Tls.read(file));
        if (access.adminTokens.stream().anyMatch(access.tokens::contains)) {
            throw top.problem("admin-token", "must differ from sluice.token");
        }
        return access;
    }

    /** A token for the command line, which need not be able to read the token file if it is given one. */
    public static Optional<String> anyToken(ConfigFile file) {
        Section top = new Section(file, "sluice.");
        return top.text("token").map(text -> split(top, "token", text)).orElseGet(() -> tokens(top, "token")).stream()
                .findFirst();
    }

    private static List<String> tokens(Section top, String key) {
        List<String> tokens = new ArrayList<>();
        top.plainText(key).ifPresent(text -> tokens.addAll(split(top, key, text)));
        top.path(key + "-file").ifPresent(path -> {
            try {
                tokens.addAll(split(top, key + "-file", Credentials.readSecret(path)));
            } catch (IOException e) {
                throw top.problem(key + "-file", "cannot be read: " + e);
            }
        });
        return List.copyOf(tokens);
    }

    /** An empty list must not pass, since it would open the agent to all. */
    private static List<String> split(Section top, String key, String text) {
        List<String> tokens =
                SEPARATORS.splitAsStream(text).filter(token -> !token.isEmpty()).toList();
        if (tokens.isEmpty() || !tokens.stream().allMatch(token -> token.matches("\\p{Graph}+"))) {
            throw top.problem(key, "must hold one or more tokens, of ASCII letters, digits and punctuation");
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
        return !token.isEmpty() && (isAmong(tokens, token) || isAdmin(token));
    }

    public boolean isAdmin(String token) {
        return isAmong(adminTokens, token);
    }

    private static boolean isAmong(List<String> known, String token) {
        return !known.isEmpty()
                && known.stream().anyMatch(one -> MessageDigest.isEqual(token.getBytes(UTF_8), one.getBytes(UTF_8)));
    }

    /** Refuses a listener that other hosts could use without proving who they are. */
    void checkHost(String key, String host) {
        if (!Endpoint.isLoopback(host) && !needsToken() && !needsCertificate()) {
            throw new ConfigException(
                    key, "on an address other than loopback, sluice.tls.client-ca-file or sluice.token must be set");
        }
    }

    @Override
    public String toString() {
        return "access";
    }
}
