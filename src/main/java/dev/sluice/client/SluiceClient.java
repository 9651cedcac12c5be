package dev.sluice.client;

import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.text.Urls;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.Comparator;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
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
    /** A producer, a consumer, a reader or a view, which is closed with its client. */
    interface Resource extends AutoCloseable {
        @Override
        void close() throws SluiceException;

        /** Closes, and waits for the agent for at most this long. Readers and views never wait. */
        default void close(long timeout, TimeUnit unit) throws SluiceException {
            close();
        }
    }

    private final AgentHttp http;
    final RequestScheduler requests;
    final Set<Resource> resources = ConcurrentHashMap.newKeySet();

    /** For Sluice's own tools, as are all protected members. Programs use {@link #builder}. */
    protected SluiceClient(Builder settings) {
        this.http = new AgentHttp(settings.serviceUrl, settings.token);
        this.requests = new RequestScheduler(http);
    }

    public static Builder builder() {
        return new Builder();
    }

    public ProducerBuilder newProducer() {
        return new ProducerBuilder(this);
    }

    /** Starts a producer of values, which the schema encodes. */
    public <T> TypedProducerBuilder<T> newProducer(Schema<T> schema) {
        return new TypedProducerBuilder<>(this, schema);
    }

    public ConsumerBuilder<byte[]> newConsumer() {
        return newConsumer(Schema.BYTES);
    }

    public <T> ConsumerBuilder<T> newConsumer(Schema<T> schema) {
        return new ConsumerBuilder<>(this, schema);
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

    /** Flushes and closes this client's producers, and then closes its consumers, readers and views. */
    @Override
    public void close() throws SluiceException {
        closeEach(resource -> resource::close);
    }

    /**
     * As {@link #close()}, but waits for the agent for at most this long in all. See {@link Producer#close(long,
     * TimeUnit)}.
     */
    public void close(long timeout, TimeUnit unit) throws SluiceException {
        long start = System.nanoTime();
        closeEach(resource -> () ->
                resource.close(Math.max(0, unit.toMillis(timeout) - Retry.millisSince(start)), TimeUnit.MILLISECONDS));
    }

    public CompletableFuture<@Nullable Void> closeAsync() {
        return Futures.runAsyncVoid(this::close);
    }

    /** Producers come first, because the callback of a send may acknowledge a consumer's message. */
    private void closeEach(Function<Resource, Futures.Action> closer) throws SluiceException {
        SluiceException failure = null;
        for (Resource resource : resources.stream()
                .sorted(Comparator.comparing(each -> !(each instanceof Producer)))
                .toList()) {
            try {
                closer.apply(resource).run();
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

    /** Returns the position that the topic's next message gets. */
    long topicEnd(String topic, long timeoutMillis) throws SluiceException {
        return Retry.withTimeout(timeoutMillis, () -> http.call("GET", "/v1/topics/" + topic))
                .number("nextPosition");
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
