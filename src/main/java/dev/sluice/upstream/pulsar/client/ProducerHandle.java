package dev.sluice.upstream.pulsar.client;

import dev.sluice.upstream.UpstreamException;
import java.util.concurrent.CompletableFuture;

/**
 * A producer on one partition, as the broker knows it. It never reconnects or resends. Confined to the thread of its
 * {@link ClusterClient}, on which all futures complete.
 */
public interface ProducerHandle {
    /**
     * What the broker tells a new producer.
     *
     * @param lastSequenceId the highest sequence id that the broker has received under this name, which it may never
     *     store. It is -1 if the broker knows none, or does not de-duplicate.
     * @param maxEntryBytes the broker's own limit, above which it closes the connection. A topic's limit may be lower.
     */
    record Opened(String name, long lastSequenceId, int maxEntryBytes) {}

    /** What the broker has done with an entry. After any of these, it goes on to accept later entries. */
    enum Answer {
        STORED,
        /** The entry was dropped, because the broker has stored its first sequence id or a higher one. */
        DUPLICATE,
        /** The entry exceeds the topic's size limit. The broker checks this before it checks for duplicates. */
        TOO_LARGE,
        /** The entry was damaged on its way. */
        CORRUPT
    }

    CompletableFuture<Opened> opened();

    /** Completes with the cause if an open producer is closed by the broker, or loses its connection. */
    CompletableFuture<UpstreamException> lost();

    /** Sends an entry on an open producer. Answers may arrive out of order. */
    CompletableFuture<Answer> send(Entry entry);

    /** Closes the producer, even while it is opening. Completes normally, once no entry can be answered any more. */
    CompletableFuture<?> close();
}
