package dev.sluice.config;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/**
 * The TLS and authentication settings for a cluster. Files are read at each connection and never at start, so that they
 * can be renewed, and so that a missing file blocks only its cluster.
 */
public record Credentials(
        boolean tls,
        Optional<Path> caFile,
        Optional<Path> certificateFile,
        Optional<Path> keyFile,
        String saslMechanism,
        Optional<String> username,
        Optional<Secret> password,
        Optional<Secret> token) {

    /** A secret given in the configuration, or the file that holds it. */
    public interface Secret {
        String read() throws IOException;
    }

    static Credentials read(ConfigSection section) {
        Optional<Path> caFile = section.path("tls-ca-file");
        Optional<Path> certificateFile = section.path("tls-certificate-file");
        Optional<Path> keyFile = section.path("tls-key-file");
        Optional<String> username = section.plainText("username");
        Optional<Secret> password = secret(section, "password");
        if (certificateFile.isPresent() != keyFile.isPresent()) {
            throw section.error("tls-key-file", "and tls-certificate-file must be given together");
        }
        if (username.isPresent() != password.isPresent()) {
            throw section.error("username", "and password or password-file must be given together");
        }
        boolean implied = caFile.isPresent() || keyFile.isPresent();
        boolean tls = section.choice("tls", implied ? new String[] {"true"} : new String[] {"false", "true"})
                .equals("true");
        String mechanism = section.choice("sasl-mechanism", "plain", "scram-sha-256", "scram-sha-512");
        return new Credentials(
                tls, caFile, certificateFile, keyFile, mechanism, username, password, secret(section, "token"));
    }

    private static Optional<Secret> secret(ConfigSection section, String name) {
        Optional<String> given = section.text(name);
        Optional<Path> file = section.path(name + "-file");
        if (given.isPresent() && file.isPresent()) {
            throw section.error(name, "and " + name + "-file exclude each other");
        }
        return given.<Secret>map(text -> () -> text).or(() -> file.map(path -> () -> readSecret(path)));
    }

    static String readSecret(Path file) throws IOException {
        return Files.readString(file).replace("\uFEFF", "").strip();
    }
}
