package dev.sluice.upstream.pulsar.mirror;

import dev.sluice.message.StoredMessage;
import dev.sluice.runtime.Throwables;
import dev.sluice.upstream.CheckpointOutdatedException;
import dev.sluice.upstream.PageMemory;
import dev.sluice.upstream.UpstreamException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;

/** Turns the entries that have arrived into the messages of a page, and moves the checkpoint past them. */
final class PageDecoder {
    /** An entry exists as it came, decompressed and as rows, and is copied on its way into RocksDB. */
    private static final int COPIES = 4;

    private static final int MESSAGE_OVERHEAD_BYTES = 400;

    private final PageMemory memory;
    private final EntryDecryptor decryptor;
    private final MirrorCheckpoint checkpoint;
    private final BrokerSchemas schemas;
    private final ReceivedEntry entry = new ReceivedEntry();

    PageDecoder(PageMemory memory, EntryDecryptor decryptor, MirrorCheckpoint checkpoint, BrokerSchemas schemas) {
        this.schemas = schemas;
        this.memory = memory;
        this.decryptor = decryptor;
        this.checkpoint = checkpoint;
    }

    /**
     * Adds all of an entry's messages to the page, or none.
     *
     * @throws UpstreamException if the entry is damaged or too large. The checkpoint then stays before it.
     */
    void add(EntryQueue.Received received, List<StoredMessage> page) throws ExecutionException, InterruptedException {
        int first = page.size();
        try {
            entry.parse(received.position(), received.frame(), memory.maxRecordBytes());
        } catch (IOException | RuntimeException e) {
            throw unreadable(received, e);
        }
        if (!received.reader().admit(entry)) {
            return;
        }
        memory.reserve();
        memory.reserveLarge((long) COPIES * entry.decodedBytes()
                + (long) MESSAGE_OVERHEAD_BYTES * entry.metadata.getNumMessagesInBatch());
        try {
            decode(received.reader(), page);
        } catch (CheckpointOutdatedException e) {
            throw e;
        } catch (IOException | RuntimeException e) {
            page.subList(first, page.size()).clear();
            throw unreadable(received, e);
        }
        schemas.onEntry(first, entry.metadata, received.reader().checkpoint.migratedTo);
        for (int i = first; i < page.size(); i++) {
            memory.add(page.get(i));
        }
    }

    /** A reader starts at an entry that it has read already, or earlier if it needs the chunks from there. */
    private void decode(PartitionReader reader, List<StoredMessage> page) throws IOException {
        PartitionCheckpoint partition = reader.checkpoint;
        boolean isNew = entry.position.isAfter(partition.lastRead);
        boolean isChunk = ChunkedMessages.isChunk(entry.metadata);
        if (!isNew && !isChunk) {
            return;
        }
        ByteBuffer payload = decryptor.decrypt(entry);
        if (payload == null) {
            if (isNew && decryptor.onFailure(entry)) {
                page.add(reader.decoder.asOneMessage(entry, entry.payload));
            }
        } else {
            ByteBuffer whole = isChunk ? addChunk(partition, payload, isNew) : payload;
            if (isNew && whole != null) {
                reader.decoder.decode(entry, whole, page);
            }
        }
        if (isNew) {
            partition.lastRead = entry.position;
            partition.publishTime = entry.metadata.getPublishTime();
            partition.chunkedMessages.onEntry(partition.publishTime);
        }
    }

    /** A load may begin in the middle of a message, and compaction keeps only a message's last chunk. */
    private @Nullable ByteBuffer addChunk(PartitionCheckpoint partition, ByteBuffer chunk, boolean isNew)
            throws IOException {
        long heldBytes = checkpoint.partitions.stream()
                .mapToLong(any -> any.chunkedMessages.heldBytes())
                .sum();
        ChunkedMessages messages = partition.chunkedMessages;
        ByteBuffer whole =
                messages.add(entry.position, entry.metadata, chunk, 2L * memory.maxRecordBytes() - heldBytes);
        boolean isFollowing = checkpoint.load.complete && partition.compactedEnd == null;
        if (whole == null && isNew && isFollowing && messages.endsLostMessage(entry.metadata)) {
            throw new CheckpointOutdatedException("it has missed the first chunks of a message");
        }
        return whole;
    }

    private static UpstreamException unreadable(EntryQueue.Received entry, Exception cause) {
        return new UpstreamException(
                UpstreamException.Scope.TOPIC,
                "the entry " + entry.position() + " of " + entry.reader().name() + " cannot be read: "
                        + Throwables.rootMessage(cause));
    }
}
