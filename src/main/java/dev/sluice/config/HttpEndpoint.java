package dev.sluice.config;

import java.util.regex.Pattern;

/** The address of the HTTP listener. The command line reads only this part of the configuration to find the agent. */
public record HttpEndpoint(String host, int port, boolean tls) {
    private static final Pattern LOOPBACK = Pattern.compile("(?i)localhost|127(\\.\\d{1,3}){3}|::1|(0:){7}1|\\[::1]");

    public static HttpEndpoint read(ConfigFile file) {
        ConfigSection http = new ConfigSection(file, "quarkus.http.");
        return new HttpEndpoint(
                http.plainText("host").orElse("127.0.0.1"),
                (int) http.number("port", 7470, 0, 65_535),
                AccessSettings.Tls.read(file).isPresent());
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
