package dev.sluice.config;

import java.util.Optional;
import java.util.regex.Pattern;

/** Where the agent listens for HTTP. The command line reads this much of the configuration to find it. */
public record Endpoint(String host, int port, Optional<String> token) {
    private static final Pattern LOOPBACK = Pattern.compile("(?i)localhost|127(\\.\\d{1,3}){3}|::1|\\[::1]");

    public static Endpoint read(ConfigFile file) {
        Section http = new Section(file, "quarkus.http.");
        return new Endpoint(
                http.plainText("host").orElse("127.0.0.1"),
                (int) http.number("port", 7470, 0, 65_535),
                new Section(file, "sluice.").text("token"));
    }

    public static boolean isLoopback(String host) {
        return LOOPBACK.matcher(host).matches();
    }

    public String url() {
        String reachable = host.equals("0.0.0.0") || host.equals("::") ? "127.0.0.1" : host;
        return "http://" + (reachable.contains(":") && !reachable.startsWith("[") ? "[" + reachable + "]" : reachable)
                + ":" + port;
    }

    @Override
    public String toString() {
        return url();
    }
}
