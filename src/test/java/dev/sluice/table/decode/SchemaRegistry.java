package dev.sluice.table.decode;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsParameters;
import com.sun.net.httpserver.HttpsServer;
import dev.sluice.config.PemFile;
import dev.sluice.config.TlsIdentity;
import dev.sluice.config.tls.PemTls;
import dev.sluice.message.internal.Json;
import dev.sluice.testing.Certificates;
import dev.sluice.testing.Ports;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URLDecoder;
import java.security.GeneralSecurityException;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;

/**
 * The part of Confluent's registry API that serializers and the agent use. It keeps schemas as they were registered.
 */
public final class SchemaRegistry implements AutoCloseable {
    /** The ids that it answers with 404, as a replica does that is behind. */
    public final Set<Integer> hidden = ConcurrentHashMap.newKeySet();

    public final List<String> reads = new CopyOnWriteArrayList<>();

    /** Whether reads are answered with 503. Serializers can still register their schemas. */
    public volatile boolean unavailable;

    /** If set, the Authorization header that a request must have. */
    public volatile Predicate<String> login;

    private final List<Json> schemas = new CopyOnWriteArrayList<>();
    private final Map<String, List<Integer>> versions = new ConcurrentHashMap<>();
    private final Map<Integer, String> descriptors = new ConcurrentHashMap<>();
    private final HttpServer server;

    /** With TLS, both sides need a certificate from {@link Certificates#TRUSTED}. */
    public SchemaRegistry(boolean tls) throws Exception {
        InetSocketAddress address = new InetSocketAddress(InetAddress.getLoopbackAddress(), Ports.take(1));
        server = tls ? withTls(HttpsServer.create(address, 0)) : HttpServer.create(address, 0);
        server.createContext("/", this::serve);
        server.start();
    }

    private static HttpsServer withTls(HttpsServer server) throws GeneralSecurityException {
        PemFile both = PemFile.of("", Certificates.TRUSTED.issue("registry").both());
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(
                PemTls.keyManagers(new TlsIdentity(both, both)).getKeyManagers(),
                PemTls.trustManagers(
                                PemFile.of("", Certificates.TRUSTED.authority).certificates())
                        .getTrustManagers(),
                null);
        server.setHttpsConfigurator(new HttpsConfigurator(context) {
            @Override
            public void configure(HttpsParameters parameters) {
                SSLParameters tls = context.getDefaultSSLParameters();
                tls.setNeedClientAuth(true);
                parameters.setSSLParameters(tls);
            }
        });
        return server;
    }

    public String url() {
        return (server instanceof HttpsServer ? "https" : "http") + "://127.0.0.1:"
                + server.getAddress().getPort();
    }

    /** Registers a schema under a subject, and returns its id. */
    public synchronized int register(String subject, Json schema) {
        int known = schemas.stream().map(Json::toString).toList().indexOf(schema.toString());
        if (known < 0) {
            schemas.add(schema);
        }
        int id = known < 0 ? schemas.size() : known + 1;
        List<Integer> ids = versions.computeIfAbsent(subject, unused -> new CopyOnWriteArrayList<>());
        if (!ids.contains(id)) {
            ids.add(id);
        }
        return id;
    }

    public int registerAvro(String schema) {
        return register("subject", new Json().put("schema", schema));
    }

    /** Sets what {@code format=serialized} returns. */
    public void setDescriptor(int id, byte[] descriptor) {
        descriptors.put(id, Base64.getEncoder().encodeToString(descriptor));
    }

    /** Loses all schemas, and so gives out their ids again. */
    public void wipe() {
        schemas.clear();
        versions.clear();
    }

    private void serve(HttpExchange exchange) throws IOException {
        List<String> path = Stream.of(exchange.getRequestURI().getRawPath().split("/", -1))
                .map(part -> URLDecoder.decode(part, UTF_8))
                .toList();
        if (login != null
                && !login.test(String.valueOf(exchange.getRequestHeaders().getFirst("Authorization")))) {
            reply(exchange, 401, new Json().put("message", "Unauthorized"));
        } else if (exchange.getRequestMethod().equals("POST")) {
            Json schema = Json.parse(exchange.getRequestBody().readAllBytes());
            int id = register(path.get(2), schema);
            reply(
                    exchange,
                    200,
                    new Json()
                            .putAll(schema)
                            .put("id", id)
                            .put("subject", path.get(2))
                            .put("version", versions.get(path.get(2)).indexOf(id) + 1));
        } else {
            reads.add(exchange.getRequestURI().getPath());
            read(
                    exchange,
                    path.get(1).equals("schemas")
                            ? Integer.parseInt(path.get(3))
                            : versions.get(path.get(2)).get(Integer.parseInt(path.get(4)) - 1));
        }
    }

    private void read(HttpExchange exchange, int id) throws IOException {
        if (unavailable) {
            reply(exchange, 503, new Json());
        } else if (id < 1 || id > schemas.size() || hidden.contains(id)) {
            reply(exchange, 404, new Json().put("error_code", 40403).put("message", "Schema not found"));
        } else {
            boolean serialized =
                    String.valueOf(exchange.getRequestURI().getQuery()).contains("format=serialized");
            reply(
                    exchange,
                    200,
                    new Json().putAll(schemas.get(id - 1)).put("schema", serialized ? descriptors.get(id) : null));
        }
    }

    private static void reply(HttpExchange exchange, int status, Json body) throws IOException {
        byte[] bytes = body.toLine();
        try (exchange) {
            exchange.sendResponseHeaders(status, bytes.length);
            exchange.getResponseBody().write(bytes);
        }
    }

    @Override
    public void close() {
        server.stop(0);
    }
}
