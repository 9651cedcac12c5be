package dev.sluice.client;

import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.text.Text;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.function.Consumer;
import javax.net.ssl.HostnameVerifier;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocketFactory;
import org.jspecify.annotations.Nullable;

/** Sends HTTP requests to the agent, and turns error responses into {@link SluiceException}s. Thread-safe. */
final class AgentHttp {
    private static final int CONNECT_TIMEOUT_MILLIS = 5_000;
    private static final int READ_TIMEOUT_MILLIS = 60_000;

    private final String url;
    private final @Nullable String token;
    private volatile Consumer<HttpsURLConnection> secure = connection -> {};

    AgentHttp(String url, @Nullable String token) {
        String full = (url.contains("://") ? url : "http://" + url).replaceFirst("/+$", "");
        if (!full.matches("https?://[^\\s/?#@]+(/[^\\s?#]*)?")
                || URI.create(full).getHost() == null) {
            throw new IllegalArgumentException(Text.quote(url) + " is not an address such as http://127.0.0.1:7470");
        }
        this.url = full;
        this.token = token == null ? null : token.strip();
        if (this.token != null && this.token.chars().anyMatch(Character::isISOControl)) {
            throw new IllegalArgumentException("the token holds a line break or another control character");
        }
    }

    /**
     * Replaces the JVM's TLS settings. {@code otherNames} decides on a trusted certificate that does not name the host.
     */
    void useTls(SSLContext context, HostnameVerifier otherNames) {
        // The JDK reuses a connection only if the socket factory is the same instance.
        SSLSocketFactory sockets = context.getSocketFactory();
        secure = connection -> {
            connection.setSSLSocketFactory(sockets);
            connection.setHostnameVerifier(otherNames);
        };
    }

    /** Sends a request without a body, and returns the JSON response. */
    Json call(String method, String path) throws SluiceException {
        return readJson(connect(method, path, READ_TIMEOUT_MILLIS));
    }

    /** Sends a request that the agent may take up to {@code waitMillis} to answer. */
    Json call(String method, String path, long waitMillis) throws SluiceException {
        return readJson(connect(
                method,
                path,
                (int) Math.min(waitMillis, Integer.MAX_VALUE - CONNECT_TIMEOUT_MILLIS) + CONNECT_TIMEOUT_MILLIS));
    }

    Json post(String path, String mediaType, ByteBuffer body) throws SluiceException {
        return readJson(write(path, mediaType, body));
    }

    /** Sends a POST, and returns its response as it arrives. */
    InputStream postAndStream(String path, String mediaType, ByteBuffer body) throws SluiceException {
        return responseBody(write(path, mediaType, body));
    }

    private HttpURLConnection write(String path, String mediaType, ByteBuffer body) throws SluiceException {
        HttpURLConnection connection = connect("POST", path, READ_TIMEOUT_MILLIS);
        connection.setRequestProperty("Content-Type", mediaType);
        connection.setDoOutput(true);
        try (OutputStream out = connection.getOutputStream()) {
            out.write(body.array(), body.position(), body.remaining());
        } catch (IOException e) {
            throw unreachable(e);
        }
        return connection;
    }

    /** Sends a request with no read timeout, for a response that may be large or slow. */
    InputStream stream(String method, String path) throws SluiceException {
        return responseBody(connect(method, path, 0));
    }

    /** Sends a GET, and returns only one header of the response, or an empty text if it lacks that header. */
    String header(String path, String name) throws SluiceException {
        HttpURLConnection connection = connect("GET", path, READ_TIMEOUT_MILLIS);
        InputStream body = responseBody(connection);
        try (body) {
            return Objects.requireNonNullElse(connection.getHeaderField(name), "");
        } catch (IOException e) {
            throw unreachable(e);
        }
    }

    HttpURLConnection connect(String method, String path, int readTimeoutMillis) throws SluiceException {
        try {
            HttpURLConnection connection =
                    (HttpURLConnection) URI.create(url + path).toURL().openConnection(Proxy.NO_PROXY);
            if (connection instanceof HttpsURLConnection https) {
                secure.accept(https);
            }
            connection.setRequestMethod(method);
            connection.setConnectTimeout(CONNECT_TIMEOUT_MILLIS);
            connection.setReadTimeout(readTimeoutMillis);
            connection.setInstanceFollowRedirects(false);
            if (token != null) {
                connection.setRequestProperty("Authorization", "Bearer " + token);
            }
            return connection;
        } catch (IOException e) {
            throw unreachable(e);
        }
    }

    InputStream responseBody(HttpURLConnection connection) throws SluiceException {
        int status;
        Json problem = new Json();
        try {
            status = connection.getResponseCode();
            if (status == HttpURLConnection.HTTP_OK) {
                return connection.getInputStream();
            }
            try (InputStream error = connection.getErrorStream()) {
                if (error != null && "application/problem+json".equals(connection.getContentType())) {
                    problem = Json.parse(error.readAllBytes());
                }
            }
        } catch (IOException e) {
            throw unreachable(e);
        }
        throw toException(status, problem);
    }

    SluiceException toException(int status, Json problem) {
        if (status >= 500 && (status != 503 || problem.flag("mayBeStored"))) {
            return new SluiceException.Unreachable("the agent at " + url + " failed: " + problem.text("detail"), null);
        }
        if (problem.flag("consumerBusy")) {
            return new SluiceException.ConsumerBusy(problem);
        }
        return problem.has("mark")
                ? new SluiceException.SequenceConflict(problem)
                : new SluiceException.Refused(status, problem);
    }

    private Json readJson(HttpURLConnection connection) throws SluiceException {
        InputStream body = responseBody(connection);
        try (body) {
            return Json.parse(body.readAllBytes());
        } catch (IOException e) {
            throw unreachable(e);
        }
    }

    SluiceException.Unreachable unreachable(IOException cause) {
        String reason = Objects.requireNonNullElse(cause.getMessage(), cause.toString());
        return new SluiceException.Unreachable("no agent answers at " + url + " (" + reason + ")", cause);
    }
}
