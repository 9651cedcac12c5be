package dev.sluice.upstream.pulsar.client;

import org.apache.pulsar.common.api.proto.MessageIdData;
import org.apache.pulsar.common.api.proto.MessageMetadata;
import org.jspecify.annotations.Nullable;

/**
 * What a broker has sent to a reader. The stock client may turn an entry into any number of messages, including none.
 *
 * @param consumerId the stock client numbers its readers from 0, in the order of their creation
 * @param messages the number of permits that the entry has used
 */
public record ReceivedEntry(
        long consumerId,
        long ledger,
        long entry,
        int messages,
        long publishTime,
        @Nullable Chunk chunk) {
    /** One part of a message that was too large for one entry. */
    public record Chunk(String uuid, boolean isFirst, boolean isLast, int totalBytes) {}

    /** @param metadata null for an entry that the stock client discards as corrupt */
    static ReceivedEntry of(long consumerId, MessageIdData id, @Nullable MessageMetadata metadata) {
        if (metadata == null) {
            return new ReceivedEntry(consumerId, id.getLedgerId(), id.getEntryId(), 1, 0, null);
        }
        int chunks = metadata.hasNumChunksFromMsg() ? metadata.getNumChunksFromMsg() : 1;
        Chunk chunk = chunks <= 1
                ? null
                : new Chunk(
                        metadata.getUuid(),
                        metadata.getChunkId() == 0,
                        metadata.getChunkId() == chunks - 1,
                        metadata.getTotalChunkMsgSize());
        return new ReceivedEntry(
                consumerId,
                id.getLedgerId(),
                id.getEntryId(),
                metadata.getNumMessagesInBatch(),
                metadata.getPublishTime(),
                chunk);
    }
}
