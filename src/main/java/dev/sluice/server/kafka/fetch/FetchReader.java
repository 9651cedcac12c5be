package dev.sluice.server.kafka.fetch;

import dev.sluice.kafka.RecordEncoder;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.apache.kafka.common.protocol.Errors;

/** Fills the responses to fetches. Confined to the thread of {@link PartitionLogs}. */
final class FetchReader {
    private final PartitionLogs logs;
    private final RecordEncoder encoder;
    private final Function<String, FetchHandler.EmptyRanges> emptyRanges;

    FetchReader(PartitionLogs logs, String agentName, Function<String, FetchHandler.EmptyRanges> emptyRanges) {
        this.emptyRanges = emptyRanges;
        this.logs = logs;
        this.encoder = new RecordEncoder(agentName);
    }

    /**
     * Returns false, and leaves the result unusable, if the read must wait.
     *
     * @param getMemory called before the first record is read; returns false if the read must wait
     * @param retry runs when a read that waited for something other than memory can be repeated
     */
    boolean fill(FetchResult result, FetchSpec spec, BooleanSupplier getMemory, Runnable retry) {
        List<TopicFetch> fetches = new ArrayList<>();
        for (FetchSpec.Topic wanted : spec.topics()) {
            ConsumedTopic topic = logs.topic(wanted.name());
            if (topic == null) {
                result.refuse(wanted, Errors.UNKNOWN_TOPIC_OR_PARTITION);
                continue;
            }
            TopicSnapshot snapshot = topic.snapshot(logs.partitions(wanted.name()), retry);
            if (snapshot == null) {
                return false;
            }
            fetches.add(new TopicFetch(logs, encoder, snapshot, wanted, result));
        }
        if (fetches.stream().anyMatch(TopicFetch::isBehind) && !getMemory.getAsBoolean()) {
            return false;
        }
        for (TopicFetch fetch : fetches) {
            fetch.read(emptyRanges);
            fetch.finish();
        }
        return true;
    }
}
