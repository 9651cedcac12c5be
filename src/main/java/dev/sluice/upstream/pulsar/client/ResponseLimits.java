package dev.sluice.upstream.pulsar.client;

import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.UpstreamException.Scope;
import java.util.HashMap;
import java.util.Map;
import org.apache.pulsar.common.api.proto.MessageMetadata;

/**
 * Checks the sizes and counts that a broker claims, before the stock client allocates memory for them. An entry's
 * metadata comes from its producer, and the broker does not verify it. One instance serves one connection.
 */
final class ResponseLimits {
    /** For a frame, and for an entry once it is decompressed or put together from chunks. */
    static final int MAX_BYTES = 64 << 20;

    /** For the messages of a batch, the chunks of a message and the partitions of a topic. */
    private static final int MAX_COUNT = 100_000;

    private static final long MAX_INCOMPLETE_BYTES = 2L * MAX_BYTES;

    /** The client allocates the whole of a chunked message when its first chunk arrives. */
    private final Map<String, Integer> incompleteBytesByUuid = new HashMap<>();

    static int checkPartitionCount(int partitions) {
        check("a topic's number of partitions", partitions, MAX_COUNT);
        return partitions;
    }

    void checkEntry(MessageMetadata entry) {
        check("an entry's uncompressed size", entry.getUncompressedSize(), MAX_BYTES);
        check("a batch's number of messages", entry.getNumMessagesInBatch(), MAX_COUNT);
        if (entry.hasNumChunksFromMsg() && entry.getNumChunksFromMsg() > 1) {
            checkChunk(entry);
        }
    }

    private void checkChunk(MessageMetadata chunk) {
        check("a message's number of chunks", chunk.getNumChunksFromMsg(), MAX_COUNT);
        check("a chunked message's size", chunk.getTotalChunkMsgSize(), MAX_BYTES);
        if (chunk.getChunkId() == 0) {
            incompleteBytesByUuid.put(chunk.getUuid(), chunk.getTotalChunkMsgSize());
            check("the number of incomplete chunked messages", incompleteBytesByUuid.size(), MAX_COUNT);
            check(
                    "the size of all incomplete chunked messages",
                    incompleteBytesByUuid.values().stream()
                            .mapToLong(Integer::longValue)
                            .sum(),
                    MAX_INCOMPLETE_BYTES);
        } else if (chunk.getChunkId() == chunk.getNumChunksFromMsg() - 1) {
            incompleteBytesByUuid.remove(chunk.getUuid());
        }
    }

    private static void check(String what, long claimed, long limit) {
        if (claimed < 0 || claimed > limit) {
            throw new UpstreamException(
                    Scope.TOPIC, "the broker gives " + what + " as " + claimed + ", and the limit is " + limit);
        }
    }
}
