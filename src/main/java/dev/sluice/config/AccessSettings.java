package dev.sluice.config;

import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.regex.Pattern;

/**
 * Authentication and TLS for the agent's listeners. Several tokens can be valid at once, so that they can be rotated.
 */
public record AccessSettings(
        List<String> tokens, List<String> adminTokens, Map<String, ClientSettings> clients, Optional<Tls> tls) {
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

        /**
         * Reads the certificates that vouch for clients. The agent's own is one, so that whoever can read its key can
         * run commands.
         */
        public List<X509Certificate> trustedForClients() {
            List<X509Certificate> trusted =
                    new ArrayList<>(clientCaFile.map(PemFile::certificates).orElse(List.of()));
            trusted.add(identity.chain().get(0));
            return trusted;
        }
    }

    static AccessSettings read(ConfigFile file) {
        ConfigSection top = new ConfigSection(file, "sluice.");
        Optional<Tls> tls = Tls.read(file);
        boolean needsCertificate = tls.flatMap(Tls::clientCaFile).isPresent();
        AccessSettings access = new AccessSettings(
                tokens(top, "token"),
                tokens(top, "admin-token"),
                Settings.readEach(file, "client", name -> ClientSettings.read(file, name, needsCertificate)),
                tls);
        access.refuseSharedCredentials(top);
        return access;
    }

    /** A token or a subject that two settings share would leave it open whose rights apply. */
    private void refuseSharedCredentials(ConfigSection top) {
        Map<Object, String> keyOfCredential = new HashMap<>();
        BiConsumer<Object, String> add = (credential, key) -> {
            String earlier = keyOfCredential.putIfAbsent(credential, key);
            if (earlier != null && !earlier.equals(key)) {
                String source = top.file()
                        .variableOf("sluice." + earlier)
                        .map(", which is set by "::concat)
                        .orElse("");
                throw top.error(key, "must differ from sluice." + earlier + source);
            }
        };
        tokens.forEach(token -> add.accept(token, "token"));
        adminTokens.forEach(token -> add.accept(token, "admin-token"));
        clients.forEach((name, client) -> {
            client.tokens().forEach(token -> add.accept(token, "client." + name + ".token"));
            client.subject().ifPresent(subject -> add.accept(subject, "client." + name + ".subject"));
        });
    }

    /**
     * Returns a token for the command line. It reads no more token files than it must, since the user may lack the
     * permission.
     */
    public static Optional<String> anyToken(ConfigFile file) {
        ConfigSection top = new ConfigSection(file, "sluice.");
        Set<String> clients = ConfigKeys.declaredNames(file, "client");
        Optional<String> token = firstToken(top, "token");
        if (token.isPresent() || clients.isEmpty()) {
            return token;
        }
        return firstToken(top, "admin-token")
                .or(() -> clients.stream()
                        .map(name -> ClientSettings.section(file, name))
                        .filter(ClientSettings::isAdmin)
                        .flatMap(admin -> firstToken(admin, "token").stream())
                        .findFirst());
    }

    /**
     * {@code SLUICE_TOKEN} sets {@code sluice.token}, but is also how a command logs in. If it holds the token of a
     * client or of the administrator, this returns the configuration without it. An agent must not do the same: a
     * reload that revoked that token would turn it into {@code sluice.token}.
     */
    public static Optional<ConfigFile> withoutLoginVariable(ConfigFile file) {
        if (file.variableOf("sluice.token").isEmpty()) {
            return Optional.empty();
        }
        ConfigSection top = new ConfigSection(file, "sluice.");
        List<String> others = new ArrayList<>(tokens(top, "admin-token"));
        ConfigKeys.declaredNames(file, "client")
                .forEach(name -> others.addAll(tokens(ClientSettings.section(file, name), "token")));
        return top.text("token").filter(others::contains).map(login -> file.withoutVariableOf("sluice.token"));
    }

    private static Optional<String> firstToken(ConfigSection section, String key) {
        return section.text(key).map(text -> split(section, key, text)).orElseGet(() -> tokens(section, key)).stream()
                .findFirst();
    }

    static List<String> tokens(ConfigSection top, String key) {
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

    /** Returns whether a request needs a token, or a certificate that names a client. */
    public boolean needsLogin() {
        return !tokens.isEmpty() || !clients.isEmpty();
    }

    public boolean needsCertificate() {
        return tls.flatMap(Tls::clientCaFile).isPresent();
    }

    /** Refuses a listener that other hosts could use without authentication. */
    void checkHost(String key, String host) {
        if (!HttpEndpoint.isLoopback(host) && !needsLogin() && !needsCertificate()) {
            throw new ConfigException(
                    key,
                    "on an address other than loopback, sluice.tls.client-ca-file or sluice.token must be set, or a sluice.client.NAME.token");
        }
    }

    @Override
    public String toString() {
        return "access";
    }
}
