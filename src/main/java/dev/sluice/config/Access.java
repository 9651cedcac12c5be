package dev.sluice.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.List;
import java.util.Optional;

/** Who may use the agent's listeners, and how they are encrypted. */
public record Access(List<String> tokens, Optional<Tls> tls) {
    static final String KEYS = "token tls.certificate-file tls.key-file tls.client-ca-file";

    /** PEM files. With {@code clientCaFile}, each client must show a certificate that it has signed. */
    public record Tls(Path certificateFile, Path keyFile, Optional<Path> clientCaFile) {}

    static Access read(ConfigFile file) {
        Section top = new Section(file, "sluice.");
        Optional<Path> certificate = top.path("tls.certificate-file");
        Optional<Path> key = top.path("tls.key-file");
        Optional<Path> clientCa = top.path("tls.client-ca-file");
        if (certificate.isPresent() != key.isPresent() || (clientCa.isPresent() && key.isEmpty())) {
            throw top.problem("tls.key-file", "and sluice.tls.certificate-file are both needed for TLS");
        }
        return new Access(
                top.text("token").stream().toList(),
                certificate.map(path -> new Tls(path, key.orElseThrow(), clientCa)));
    }

    public boolean needsToken() {
        return !tokens.isEmpty();
    }

    public boolean needsCertificate() {
        return tls.flatMap(Tls::clientCaFile).isPresent();
    }

    public boolean accepts(String token) {
        return tokens.stream().anyMatch(known -> MessageDigest.isEqual(known.getBytes(UTF_8), token.getBytes(UTF_8)));
    }

    /** Refuses a listener that other hosts could use without proving who they are. */
    void checkHost(String key, String host) {
        if (!Endpoint.isLoopback(host) && !needsToken() && !needsCertificate()) {
            throw new ConfigException(
                    key, "on an address other than loopback, sluice.token or sluice.tls.client-ca-file must be set");
        }
    }

    @Override
    public String toString() {
        return "access";
    }
}
