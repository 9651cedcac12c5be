package dev.sluice.upstream.pulsar.produce;

import dev.sluice.config.ClusterSettings;
import dev.sluice.message.KeyValueEncodingType;
import dev.sluice.runtime.MemoryBudget;
import dev.sluice.runtime.Supervisor;
import dev.sluice.runtime.Throwables;
import dev.sluice.runtime.TimeSource;
import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.OutboundBatch;
import dev.sluice.upstream.ResponseTimeout;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.pulsar.client.ClusterClient;
import dev.sluice.upstream.pulsar.client.ProducerHandle;
import dev.sluice.upstream.pulsar.client.PulsarErrors;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Flow;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import org.apache.pulsar.client.api.Schema;
import org.eclipse.microprofile.reactive.messaging.Message;
import org.jspecify.annotations.Nullable;

/** One subscription of the connector, with its own connections. All work is done on the client's I/O thread. */
public final class PulsarProducerSession implements Flow.Subscriber<Message<OutboundBatch>> {
    private final ClusterContext context;
    private final ClusterSettings cluster;
    private final ClusterClient client;
    private volatile boolean stopped;

    // Owned by the I/O thread.
    private final Map<String, TopicWriter> writers = new HashMap<>();
    private @Nullable BatchEncoder encoder;

    /**
     * Creates a session. The timeout is shared with the cluster's earlier sessions, because it has measured the link.
     */
    public PulsarProducerSession(ClusterContext context, ResponseTimeout timeout) {
        this.context = context;
        this.cluster = context.settings();
        this.client = ClusterClient.forForwarding(cluster, context.traffic(), timeout, context::reportThrottling);
    }

    /** The dispatcher limits the bytes in flight, and a batch waits here in its compressed form. */
    @Override
    public void onSubscribe(Flow.Subscription subscription) {
        subscription.request(Long.MAX_VALUE);
    }

    @Override
    public void onNext(Message<OutboundBatch> outbound) {
        execute(() -> {
            try {
                writers.computeIfAbsent(outbound.getPayload().topic(), this::newWriter)
                        .accept(outbound);
            } catch (RuntimeException | OutOfMemoryError | LinkageError e) {
                outbound.nack(PulsarErrors.translate(e));
                stop();
            }
        });
    }

    private TopicWriter newWriter(String topic) {
        if (encoder == null) {
            encoder = new BatchEncoder(cluster, context.agentName());
        }
        return new TopicWriter(new Io(topic), cluster, encoder);
    }

    @Override
    public void onError(Throwable error) {
        stop();
    }

    @Override
    public void onComplete() {
        stop();
    }

    private void stop() {
        stopped = true;
        client.close();
    }

    private void execute(Runnable task) {
        executeAfter(0, task);
    }

    private void executeAfter(long delayMillis, Runnable task) {
        Runnable unlessStopped = () -> {
            try {
                if (!stopped) {
                    task.run();
                }
            } catch (RuntimeException | OutOfMemoryError | LinkageError e) {
                onTaskFailed(e);
            }
        };
        try {
            if (delayMillis == 0) {
                client.executor().execute(unlessStopped);
            } else {
                var unused = client.executor().schedule(unlessStopped, delayMillis, TimeUnit.MILLISECONDS);
            }
        } catch (RejectedExecutionException e) {
            if (!stopped) {
                throw e;
            }
        }
    }

    /** The task may have been what a topic was waiting for, so all topics start again. */
    private void onTaskFailed(Throwable error) {
        Supervisor.global().report("A Pulsar producer", error);
        var failure = new UpstreamException(UpstreamException.Scope.TOPIC_UNAVAILABLE, Throwables.rootMessage(error));
        List.copyOf(writers.values()).forEach(writer -> writer.nack(failure));
    }

    private final class Io implements TopicIo {
        private final String topic;
        private final String upstreamTopic;

        Io(String topic) {
            this.topic = topic;
            this.upstreamTopic = cluster.upstreamTopic(topic);
        }

        @Override
        public long now() {
            return TimeSource.SYSTEM.monotonic();
        }

        @Override
        public MemoryBudget memory() {
            return context.memory();
        }

        @Override
        public long wallClock() {
            return context.now().wall();
        }

        @Override
        public void schedule(long delayMillis, Runnable task) {
            executeAfter(delayMillis, task);
        }

        @Override
        public CompletableFuture<Integer> partitionCount() {
            return client.partitionCount(upstreamTopic);
        }

        @Override
        public CompletableFuture<?> ensureSchema(Route route, KeyValueEncodingType encoding) {
            var schema = Schema.KeyValue(
                    Schema.BYTES,
                    Schema.BYTES,
                    org.apache.pulsar.common.schema.KeyValueEncodingType.valueOf(encoding.name()));
            return client.ensureSchema(upstreamTopic, partitionName(route, 0), schema.getSchemaInfo());
        }

        /**
         * A repair may move keyless messages to partitions whose last sequence id is higher, so it changes the name.
         */
        @Override
        public String producerName(Route route, long runId) {
            return route.producerName(context.agentName(), cluster.name(), runId ^ context.repairStamp());
        }

        @Override
        public ProducerHandle openProducer(Route route, int partition, String name) {
            return client.openProducer(partitionName(route, partition), name);
        }

        private String partitionName(Route route, int partition) {
            return ClusterClient.partitionName(upstreamTopic, route.partitions(), partition);
        }

        @Override
        public CompletableFuture<?> ping() {
            return client.ping();
        }

        @Override
        public void stopSession() {
            stop();
        }

        @Override
        public long cursor() {
            return context.cursor(topic);
        }

        @Override
        public long logEnd() {
            return context.end(topic);
        }

        @Override
        public byte @Nullable [] state(String name) {
            return context.connectorState(name + "/" + topic);
        }

        @Override
        public CompletableFuture<?> saveState(String name, byte[] content) {
            return onIoThread(context.saveConnectorState(name + "/" + topic, content));
        }

        @Override
        public CompletableFuture<?> markDeadLetter(long position, String reason) {
            return onIoThread(context.markDeadLetters(topic, new TreeMap<>(Map.of(position, reason))));
        }

        private CompletableFuture<?> onIoThread(CompletableFuture<?> write) {
            return write.handleAsync(
                    (result, error) -> {
                        if (error != null) {
                            throw new UpstreamException(
                                    UpstreamException.Scope.TOPIC_UNAVAILABLE, Throwables.rootMessage(error));
                        }
                        return true;
                    },
                    PulsarProducerSession.this::execute);
        }
    }
}
