package dev.sluice.server.kafka.fetch;

import dev.sluice.server.access.Client;
import dev.sluice.server.access.Session;
import dev.sluice.store.log.range.PositionRange;
import java.util.function.BiConsumer;

/** What the consumers' connections share. Confined to the listener's event loop. */
public final class FetchHandler {
    /** What consumer groups know about the ranges of a log that a fetch passes. */
    public interface GroupProgress {
        /**
         * Returns what the groups' offsets now tell about a topic. The consumer of a quiet partition goes on fetching at its old
         * offset after the log has been trimmed beyond that, and has missed nothing. Thread-safe, and reads the disk.
         */
        EmptyRanges emptyRanges(String topic);

        /** Returns a position, at or after the offset, before which the messages have expired for the consumer's group. */
        long skipExpired(String topic, long offset, String clientId, Session session, Client client);
    }

    /** Ranges of a log that are known to have had no record of a partition. */
    public interface EmptyRanges {
        boolean contains(int partition, PositionRange range);
    }

    final PartitionLogs logs;
    final FetchReader reader;
    final GroupProgress groups;
    final BiConsumer<String, String> onMissingTopic;
    private long connections;

    /** @param onMissingTopic gets the topic and the client id of a fetch from a topic that does not exist */
    public FetchHandler(
            PartitionLogs logs, String agentName, GroupProgress groups, BiConsumer<String, String> onMissingTopic) {
        this.logs = logs;
        this.reader = new FetchReader(logs, agentName, groups::emptyRanges);
        this.groups = groups;
        this.onMissingTopic = onMissingTopic;
    }

    public ConsumerConnection connect(Session session) {
        return new ConsumerConnection(this, session, connections++);
    }
}
