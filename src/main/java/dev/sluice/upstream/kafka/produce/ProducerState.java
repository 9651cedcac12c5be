package dev.sluice.upstream.kafka.produce;

import dev.sluice.upstream.kafka.client.CompressionFallback;
import dev.sluice.upstream.kafka.metadata.BrokerClockEstimate;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.apache.kafka.common.record.RecordBatch;

/** What the producer of one cluster keeps from one session to the next. It is valid until the store is repaired. */
final class ProducerState {
    final ProducerSettings settings;
    final CompressionFallback compression;
    final TransactionJournal journal;
    final BrokerClockEstimate brokerClock = new BrokerClockEstimate();
    private final Map<String, LaneProgress> lanes = new HashMap<>();
    private final Map<String, TopicBuffer> topics = new HashMap<>();

    /** The size of each failed topic's record batches, which the dispatcher's window no longer counts. */
    private final Map<TopicBuffer, Long> keptBytes = new HashMap<>();

    private long totalKeptBytes;

    /** The id of the idempotent producer. Transactions have their own. */
    long producerId = RecordBatch.NO_PRODUCER_ID;

    int transactionTimeoutMillis;

    ProducerState(ProducerSettings settings, CompressionFallback compression, TransactionJournal journal) {
        this.settings = settings;
        this.compression = compression;
        this.journal = journal;
        this.transactionTimeoutMillis = settings.transactionTimeoutMillis();
    }

    LaneProgress lane(String localTopic) {
        return lanes.computeIfAbsent(localTopic, LaneProgress::new);
    }

    /** Several local topics may go to one upstream topic. They then share its partitions' sequence numbers. */
    TopicBuffer topic(String upstreamTopic) {
        return topics.computeIfAbsent(upstreamTopic, TopicBuffer::new);
    }

    /** Keeps a failed topic's record batches, unless other failed topics already keep a whole window. */
    void keepOrDiscard(TopicBuffer failed) {
        onResumed(failed);
        if (totalKeptBytes < settings.cluster().windowBytes()) {
            long bytes = failed.batchBytes();
            keptBytes.put(failed, bytes);
            totalKeptBytes += bytes;
        } else {
            failed.discardAll();
        }
    }

    void onResumed(TopicBuffer topic) {
        totalKeptBytes -= Objects.requireNonNullElse(keptBytes.remove(topic), 0L);
    }

    /** Called when a session's connections have been closed. */
    void endSession() {
        topics.values().forEach(TopicBuffer::endSession);
        if (settings.cluster().exactlyOnce()) {
            journal.abandonAll();
            abortTransaction();
        }
    }

    /** Forgets all that was written in the current transaction. */
    void abortTransaction() {
        topics.values().forEach(TopicBuffer::discardAll);
        lanes.values().forEach(LaneProgress::forgetStored);
    }
}
