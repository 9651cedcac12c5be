package dev.sluice.server.kafka.fetch;

import dev.sluice.server.access.Client;
import dev.sluice.server.access.Session;
import java.util.function.BiConsumer;

/** What the consumers' connections share. Confined to the listener's event loop. */
public final class FetchHandler {
    /** What consumer groups know about the ranges of a log that a fetch passes. */
    public interface GroupProgress {
        /** Returns a position, at or after the offset, before which the partition has no further record. */
        long resumePosition(String topic, int partition, long offset);

        /** Returns a position, at or after the offset, before which the messages have expired for the consumer's group. */
        long skipExpired(String topic, long offset, String clientId, Session session, Client client);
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
        this.reader = new FetchReader(logs, agentName);
        this.groups = groups;
        this.onMissingTopic = onMissingTopic;
    }

    public ConsumerConnection connect(Session session) {
        return new ConsumerConnection(this, session, connections++);
    }
}
