package dev.sluice.pulsar;

import dev.sluice.forward.Fault;
import dev.sluice.forward.Parcel;
import dev.sluice.forward.Session;
import dev.sluice.forward.Uplink;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.eclipse.microprofile.reactive.messaging.Message;
import org.jspecify.annotations.Nullable;

/** One connection to a Pulsar cluster. All but closing happens on the session's thread. */
final class PulsarSession extends Session {
    private final Map<String, TopicWriter> writers = new HashMap<>();
    private volatile @Nullable Connection connection;

    PulsarSession(Uplink uplink) {
        super(uplink);
    }

    @Override
    protected CompletionStage<?> probe(String topic) throws IOException {
        return CompletableFuture.anyOf(writer(topic).lookUp(), connect().tlsFailure);
    }

    @Override
    protected CompletionStage<?> send(Message<Parcel> parcel) throws IOException {
        String topic = parcel.getPayload().topic();
        TopicWriter writer = writer(topic);
        if (parcel.getPayload().isLast()) {
            // Before the lane comes back, another connection may change its routes.
            writers.remove(topic);
        }
        return writer.send(parcel);
    }

    private TopicWriter writer(String topic) throws IOException {
        Connection open = connect();
        return writers.computeIfAbsent(topic, unused -> new TopicWriter(this, uplink, open, topic));
    }

    private Connection connect() throws IOException {
        Connection open = connection;
        if (open == null) {
            open = new Connection(uplink.settings(), uplink::wrote);
            connection = open;
        }
        return open;
    }

    @Override
    protected Fault explain(Throwable error) {
        return Faults.explain(error);
    }

    @Override
    protected void disconnect() {
        Connection open = connection;
        if (open != null) {
            open.cut();
        }
    }

    @Override
    protected void release() {
        Connection open = connection;
        if (open != null) {
            open.close();
        }
    }
}
