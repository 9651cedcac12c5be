package dev.sluice.client;

import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.Urls;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import javax.net.ssl.HostnameVerifier;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/**
 * A client of one agent. Thread-safe.
 *
 * <pre>{@code
 * try (SluiceClient client = SluiceClient.builder().build();
 *         Producer producer = client.newProducer().topic("readings").create()) {
 *     producer.newMessage().key("oven-1").value("230").send();
 * }
 * }</pre>
 */
public class SluiceClient implements AutoCloseable {
    /** A producer, a reader or a view, which is closed with its client. */
    interface Resource extends AutoCloseable {
        @Override
        void close() throws SluiceException;
    }

    private final AgentHttp http;
    final Set<Resource> resources = ConcurrentHashMap.newKeySet();

    /** For Sluice's own tools, as are all protected members. Programs use {@link #builder}. */
    protected SluiceClient(Builder settings) {
        this.http = new AgentHttp(settings.serviceUrl, settings.token);
    }

    public static Builder builder() {
        return new Builder();
    }

    public ProducerBuilder newProducer() {
        return new ProducerBuilder(this);
    }

    public ReaderBuilder newReader() {
        return new ReaderBuilder(this);
    }

    public TableViewBuilder<byte[]> newTableViewBuilder() {
        return newTableViewBuilder(Schema.BYTES);
    }

    public <T> TableViewBuilder<T> newTableViewBuilder(Schema<T> schema) {
        return new TableViewBuilder<>(this, schema);
    }

    /** Cancels a delayed message permanently. Returns false if it was too late for that. */
    public boolean cancelDelayed(String delayedId) throws SluiceException {
        try {
            return http.call("DELETE", "/v1/delayed/" + Urls.escape(delayedId)).flag("cancelled");
        } catch (SluiceException.Refused e) {
            if (e.problem.has("cancelled")) {
                return false;
            }
            throw e;
        }
    }

    /** Returns the highest sequence id stored from a named producer, or -1. */
    public long getLastSequenceId(String topic, String producerName) throws SluiceException {
        return http.call("GET", producerPath(topic, producerName)).number("mark");
    }

    /** Lets a named producer count from 0 again. */
    public void resetSequenceId(String topic, String producerName) throws SluiceException {
        http.call("DELETE", producerPath(topic, producerName));
    }

    /** Flushes and closes this client's producers, and closes its readers and views. */
    @Override
    public void close() throws SluiceException {
        SluiceException failure = null;
        for (Resource resource : List.copyOf(resources)) {
            try {
                resource.close();
            } catch (SluiceException e) {
                failure = failure == null ? e : failure;
            }
        }
        if (failure != null) {
            throw failure;
        }
    }

    protected Json call(String method, String path) throws SluiceException {
        return http.call(method, path);
    }

    protected Json post(String path, String mediaType, ByteBuffer body) throws SluiceException {
        return http.post(path, mediaType, body);
    }

    /** Retries while the agent is unreachable or full, so the request must be safe to repeat. */
    protected Json post(String path, String mediaType, ByteBuffer body, long timeoutMillis) throws SluiceException {
        return Retry.withTimeout(timeoutMillis, () -> http.post(path, mediaType, body));
    }

    protected InputStream stream(String method, String path) throws SluiceException {
        return http.stream(method, path);
    }

    protected String header(String path, String name) throws SluiceException {
        return http.header(path, name);
    }

    protected void useTls(SSLContext context, HostnameVerifier otherNames) {
        http.useTls(context, otherNames);
    }

    AgentHttp http() {
        return http;
    }

    private static String producerPath(String topic, String producerName) {
        return "/v1/topics/" + Urls.escape(topic) + "/producers/" + Urls.escape(producerName);
    }

    /** Settings for a client. */
    public static final class Builder {
        private String serviceUrl = Objects.requireNonNullElse(System.getenv("SLUICE_URL"), "http://127.0.0.1:7470");
        private @Nullable String token = System.getenv("SLUICE_TOKEN");

        private Builder() {}

        /** By default {@code SLUICE_URL}, or else {@code http://127.0.0.1:7470}. */
        public Builder serviceUrl(String url) {
            serviceUrl = url;
            return this;
        }

        /** The agent's {@code sluice.token}, if it has one. By default {@code SLUICE_TOKEN}. */
        public Builder token(@Nullable String secret) {
            token = secret;
            return this;
        }

        /** Builds the client, without connecting to the agent. */
        public SluiceClient build() {
            return new SluiceClient(this);
        }
    }
}
