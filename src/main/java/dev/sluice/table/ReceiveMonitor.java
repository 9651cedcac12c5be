package dev.sluice.table;

import dev.sluice.message.StoredMessage;
import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.TopicReader;
import dev.sluice.upstream.UpstreamException;
import java.util.List;
import java.util.function.LongSupplier;

/** Watches the bytes that a reader receives, to detect a silent link and to enforce the cluster's rate limit. */
final class ReceiveMonitor {
    private final ClusterContext context;
    private final TopicReader reader;
    private final LongSupplier clock;
    private long counted;
    private long silentMillis;
    private long waitMillis;

    ReceiveMonitor(ClusterContext context, TopicReader reader, LongSupplier clock) {
        this.context = context;
        this.reader = reader;
        this.clock = clock;
    }

    /**
     * Polls the reader. Only time spent in a poll counts as silence, and a slow response is not silence while its bytes
     * keep arriving.
     */
    List<StoredMessage> poll() throws Exception {
        long start = clock.getAsLong();
        List<StoredMessage> messages = reader.poll();
        long bytes = reader.receivedBytes() - counted;
        counted += bytes;
        waitMillis = context.recordBytesReceived(bytes);
        silentMillis = bytes > 0 || !messages.isEmpty() ? 0 : silentMillis + clock.getAsLong() - start;
        if (silentMillis
                > TopicReader.heartbeatMillis(context.settings())
                        + context.settings().requestTimeoutMillis()) {
            throw UpstreamException.noResponse(context.settings());
        }
        return messages;
    }

    /** Returns how long the next poll must wait. */
    long waitMillis() {
        return waitMillis;
    }
}
