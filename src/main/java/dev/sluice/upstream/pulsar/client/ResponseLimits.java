package dev.sluice.upstream.pulsar.client;

import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.UpstreamException.Scope;
import org.apache.pulsar.common.api.proto.MessageMetadata;

/**
 * Checks the sizes and counts that a broker claims, before memory is allocated for them. An entry's metadata comes from
 * its producer, and the broker does not verify it.
 */
public final class ResponseLimits {
    /** For a frame. */
    static final int MAX_BYTES = 64 << 20;
    /** For the messages of a batch, the chunks of a message and the partitions of a topic. */
    private static final int MAX_COUNT = 100_000;

    private ResponseLimits() {}

    static int checkPartitionCount(int partitions) {
        check("a topic's number of partitions", partitions, MAX_COUNT, "");
        return partitions;
    }

    /** Checks an entry, which may have {@code maxBytes} once it is decompressed or put together from chunks. */
    public static void checkEntry(MessageMetadata entry, int payloadBytes, int maxBytes) {
        String hint = " with this sluice.max-memory";
        check("an entry's uncompressed size", entry.getUncompressedSize(), maxBytes, hint);
        check("an entry's size", payloadBytes, maxBytes, hint);
        check("a batch's number of messages", entry.getNumMessagesInBatch(), MAX_COUNT, "");
        if (entry.hasNumChunksFromMsg() && entry.getNumChunksFromMsg() > 1) {
            check("a message's number of chunks", entry.getNumChunksFromMsg(), MAX_COUNT, "");
            check("a chunked message's size", entry.getTotalChunkMsgSize(), maxBytes, hint);
        }
    }

    private static void check(String what, long claimed, long limit, String hint) {
        if (claimed < 0 || claimed > limit) {
            throw new UpstreamException(
                    Scope.TOPIC, "the broker gives " + what + " as " + claimed + ", and the limit is " + limit + hint);
        }
    }
}
