package dev.sluice.config;

import java.util.regex.Pattern;

/** Where the agent listens for HTTP. The command line reads this much of the configuration to find it. */
public record Endpoint(String host, int port, boolean tls) {
    private static final Pattern LOOPBACK = Pattern.compile("(?i)localhost|127(\\.\\d{1,3}){3}|::1|(0:){7}1|\\[::1]");

    public static Endpoint read(ConfigFile file) {
        Section http = new Section(file, "quarkus.http.");
        return new Endpoint(
                http.plainText("host").orElse("127.0.0.1"),
                (int) http.number("port", 7470, 0, 65_535),
                Access.Tls.read(file).isPresent());
    }

    public static boolean isLoopback(String host) {
        return LOOPBACK.matcher(host).matches();
    }

    public String url() {
        String reachable = host.equals("0.0.0.0") || host.equals("::") ? "127.0.0.1" : host;
        return (tls ? "https://" : "http://")
                + (reachable.contains(":") && !reachable.startsWith("[") ? "[" + reachable + "]" : reachable) + ":"
                + port;
    }
}
