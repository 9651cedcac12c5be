package dev.sluice.upstream.pulsar.produce;

import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.OutboundBatch;
import dev.sluice.upstream.ProducerSession;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.pulsar.client.PulsarConnection;
import dev.sluice.upstream.pulsar.client.PulsarErrors;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.eclipse.microprofile.reactive.messaging.Message;
import org.jspecify.annotations.Nullable;

/** One connection to a Pulsar cluster. Everything except closing runs on the session's thread. */
public final class PulsarProducerSession extends ProducerSession {
    private final Map<String, TopicWriter> writers = new HashMap<>();
    private volatile @Nullable PulsarConnection connection;

    public PulsarProducerSession(ClusterContext context) {
        super(context);
    }

    @Override
    protected CompletionStage<?> probe(String topic) throws IOException {
        return CompletableFuture.anyOf(writer(topic).lookUp(), connect().tlsFailure);
    }

    @Override
    protected CompletionStage<?> send(Message<OutboundBatch> outbound) throws IOException {
        String topic = outbound.getPayload().topic();
        TopicWriter writer = writer(topic);
        if (outbound.getPayload().isLast()) {
            // Another connection may change the topic's routes before the lane returns to this one.
            writers.remove(topic);
        }
        return writer.send(outbound);
    }

    private TopicWriter writer(String topic) throws IOException {
        PulsarConnection open = connect();
        return writers.computeIfAbsent(topic, unused -> new TopicWriter(this, context, open, topic));
    }

    private PulsarConnection connect() throws IOException {
        PulsarConnection open = connection;
        if (open == null) {
            open = new PulsarConnection(context.settings(), context::recordBytesWritten);
            connection = open;
        }
        return open;
    }

    @Override
    protected UpstreamException translate(Throwable error) {
        return PulsarErrors.translate(error);
    }

    @Override
    protected void disconnect() {
        PulsarConnection open = connection;
        if (open != null) {
            open.abort();
        }
    }

    @Override
    protected void release() {
        PulsarConnection open = connection;
        if (open != null) {
            open.close();
        }
    }
}
