package dev.sluice.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import dev.sluice.config.PemFile;
import dev.sluice.config.TlsIdentity;
import dev.sluice.config.tls.PemTls;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URLDecoder;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;

/** An OAuth server for the client-credentials flow, with one client. */
public final class TokenServer implements AutoCloseable {
    public static final String CLIENT_ID = "edge";
    public static final String SECRET = "s3cr+t/=&x";

    /** The forms of the requests that got a token. */
    public final List<Map<String, String>> granted = new CopyOnWriteArrayList<>();

    /** If set, the status and the body of every response. */
    public volatile Map.Entry<Integer, String> fixedResponse;

    public volatile boolean takesBasicAuthorization = true;

    private final HttpServer server;
    private final UnaryOperator<String> tokenWithClaims;
    private final long lifetimeSeconds;

    /** With TLS, the certificate is from {@link Certificates#TRUSTED}. */
    public TokenServer(UnaryOperator<String> tokenWithClaims, long lifetimeSeconds, boolean tls) throws Exception {
        this.tokenWithClaims = tokenWithClaims;
        this.lifetimeSeconds = lifetimeSeconds;
        InetSocketAddress address = new InetSocketAddress(InetAddress.getLoopbackAddress(), Ports.take(1));
        if (tls) {
            PemFile both = PemFile.of("", Certificates.TRUSTED.issue("issuer").both());
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(PemTls.keyManagers(new TlsIdentity(both, both)).getKeyManagers(), null, null);
            HttpsServer https = HttpsServer.create(address, 0);
            https.setHttpsConfigurator(new HttpsConfigurator(context));
            server = https;
        } else {
            server = HttpServer.create(address, 0);
        }
        server.createContext("/token", this::serve);
        server.start();
    }

    public String url() {
        return (server instanceof HttpsServer ? "https" : "http") + "://127.0.0.1:"
                + server.getAddress().getPort() + "/token";
    }

    /** Returns a cluster's keys for logging in through this server. */
    public String[] settings(String... more) {
        return Stream.concat(
                        Stream.of(
                                "oauth-token-url=" + url(),
                                "oauth-client-id=" + CLIENT_ID,
                                "oauth-client-secret=" + SECRET),
                        Stream.of(more))
                .toArray(String[]::new);
    }

    private void serve(HttpExchange exchange) throws IOException {
        Map<String, String> form = Stream.of(
                        new String(exchange.getRequestBody().readAllBytes(), UTF_8).split("&", -1))
                .map(field -> field.split("=", 2))
                .collect(Collectors.toMap(field -> field[0], field -> URLDecoder.decode(field[1], UTF_8)));
        String header = exchange.getRequestHeaders().getFirst("Authorization");
        String client = header != null && takesBasicAuthorization
                ? URLDecoder.decode(new String(Base64.getDecoder().decode(header.replace("Basic ", "")), UTF_8), UTF_8)
                : form.get("client_id") + ":" + form.get("client_secret");
        Map.Entry<Integer, String> response = fixedResponse;
        if (response == null) {
            response = client.equals(CLIENT_ID + ":" + SECRET)
                            && form.get("grant_type").equals("client_credentials")
                    ? Map.entry(200, grant(form))
                    : Map.entry(401, "{\"error\":\"invalid_client\",\"error_description\":\"not " + client + "\"}");
        }
        byte[] body = response.getValue().getBytes(UTF_8);
        exchange.sendResponseHeaders(response.getKey(), body.length);
        exchange.getResponseBody().write(body);
        exchange.close();
    }

    private String grant(Map<String, String> form) {
        granted.add(form);
        long now = Instant.now().getEpochSecond();
        // A token's times are whole seconds, so the expiry is rounded up.
        String claims = "{\"sub\":\"%s\",\"iat\":%d,\"exp\":%d}".formatted(CLIENT_ID, now, now + 1 + lifetimeSeconds);
        return "{\"access_token\":\"%s\",\"expires_in\":%d}".formatted(tokenWithClaims.apply(claims), lifetimeSeconds);
    }

    @Override
    public void close() {
        server.stop(0);
    }
}
