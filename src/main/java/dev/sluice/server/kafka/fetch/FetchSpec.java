package dev.sluice.server.kafka.fetch;

import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * What a Fetch request asks for, in the order in which it is served.
 *
 * @param maxBytes the limit for all records together
 */
record FetchSpec(List<Topic> topics, int maxBytes, short version) {
    /** @param partitions by their numbers */
    record Topic(String name, Map<Integer, Partition> partitions) {}

    /**
     * One partition of the request.
     *
     * @param unexpired the messages from the offset up to here have expired for the consumer's group
     * @param leaderEpoch the one that the client takes for current, or -1
     */
    record Partition(long offset, long unexpired, int maxBytes, int leaderEpoch) {
        Partition at(long nextOffset) {
            return new Partition(nextOffset, Math.max(unexpired, nextOffset), maxBytes, leaderEpoch);
        }
    }

    /** Returns whether the same response would do for both. */
    boolean asksForTheSameAs(FetchSpec other) {
        return maxBytes == other.maxBytes
                && version == other.version
                && partitionsByTopic().equals(other.partitionsByTopic());
    }

    private Map<String, Map<Integer, Partition>> partitionsByTopic() {
        return topics.stream().collect(Collectors.toMap(Topic::name, Topic::partitions));
    }
}
