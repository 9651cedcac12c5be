package dev.sluice.upstream.pulsar.client;

import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.UpstreamException.Scope;
import java.util.HashMap;
import java.util.Map;
import org.apache.pulsar.common.api.proto.MessageMetadata;

/**
 * Checks the sizes and counts that a broker claims, before the stock client allocates memory for them. An entry's
 * metadata comes from its producer, and the broker does not verify it. One instance serves one mirror.
 */
final class ResponseLimits {
    /** For a frame. */
    static final int MAX_BYTES = 64 << 20;

    /** For the messages of a batch, the chunks of a message and the partitions of a topic. */
    private static final int MAX_COUNT = 100_000;

    /** For an entry once it is decompressed or put together from chunks. */
    private final int maxEntryBytes;

    /** The client allocates the whole of a chunked message when its first chunk arrives. */
    private final Map<String, Integer> incompleteBytesByUuid = new HashMap<>();

    ResponseLimits(int maxEntryBytes) {
        this.maxEntryBytes = maxEntryBytes;
    }

    static int checkPartitionCount(int partitions) {
        check("a topic's number of partitions", partitions, MAX_COUNT);
        return partitions;
    }

    void checkEntry(MessageMetadata entry) {
        checkSize("an entry's uncompressed size", entry.getUncompressedSize(), maxEntryBytes);
        check("a batch's number of messages", entry.getNumMessagesInBatch(), MAX_COUNT);
        if (entry.hasNumChunksFromMsg() && entry.getNumChunksFromMsg() > 1) {
            checkChunk(entry);
        }
    }

    private void checkChunk(MessageMetadata chunk) {
        check("a message's number of chunks", chunk.getNumChunksFromMsg(), MAX_COUNT);
        checkSize("a chunked message's size", chunk.getTotalChunkMsgSize(), maxEntryBytes);
        if (chunk.getChunkId() == 0) {
            incompleteBytesByUuid.put(chunk.getUuid(), chunk.getTotalChunkMsgSize());
            check("the number of incomplete chunked messages", incompleteBytesByUuid.size(), MAX_COUNT);
            checkSize(
                    "the size of all incomplete chunked messages",
                    incompleteBytesByUuid.values().stream()
                            .mapToLong(Integer::longValue)
                            .sum(),
                    2L * maxEntryBytes);
        } else if (chunk.getChunkId() == chunk.getNumChunksFromMsg() - 1) {
            incompleteBytesByUuid.remove(chunk.getUuid());
        }
    }

    private static void checkSize(String what, long claimed, long limit) {
        check(what, claimed, limit, " with this sluice.max-memory");
    }

    private static void check(String what, long claimed, long limit) {
        check(what, claimed, limit, "");
    }

    private static void check(String what, long claimed, long limit, String hint) {
        if (claimed < 0 || claimed > limit) {
            throw new UpstreamException(
                    Scope.TOPIC, "the broker gives " + what + " as " + claimed + ", and the limit is " + limit + hint);
        }
    }
}
