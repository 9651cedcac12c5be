package dev.sluice.upstream.kafka.mirror;

import dev.sluice.message.StoredMessage;
import dev.sluice.runtime.Throwables;
import dev.sluice.upstream.UpstreamException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Comparator;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Set;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.FetchResponseData.AbortedTransaction;
import org.apache.kafka.common.record.MemoryRecords;
import org.apache.kafka.common.record.RecordBatch;
import org.apache.kafka.common.requests.FetchResponse;
import org.apache.kafka.common.utils.BufferSupplier;
import org.jspecify.annotations.Nullable;

/** One partition's part of a fetch response. Reading it yields the committed records, and advances the checkpoint. */
final class FetchedPartition implements AutoCloseable {
    private final int partition;
    private final TopicCheckpoint checkpoint;
    private final BufferSupplier buffers;
    private final ByteBuffer bytes;
    private final Iterator<? extends RecordBatch> batches;
    private final long fetchOffset;

    /** The aborted transactions that reading has not reached yet, earliest first. */
    private final Queue<AbortedTransaction> abortedAhead =
            new PriorityQueue<>(Comparator.comparingLong(AbortedTransaction::firstOffset));

    /** The producers whose current transaction ends in an abort. */
    private final Set<Long> abortedProducers = new HashSet<>();

    private int nextBatchAt;
    private @Nullable BatchDecoder decoder;
    private long offset;
    private int epoch = RecordBatch.NO_PARTITION_LEADER_EPOCH;

    FetchedPartition(FetchResponseData.PartitionData data, TopicCheckpoint checkpoint, BufferSupplier buffers) {
        MemoryRecords records = (MemoryRecords) FetchResponse.recordsOrFail(data);
        this.partition = data.partitionIndex();
        this.checkpoint = checkpoint;
        this.buffers = buffers;
        this.bytes = records.buffer().slice();
        this.batches = records.batchIterator();
        this.fetchOffset = checkpoint.offset(partition);
        this.offset = fetchOffset;
        abortedAhead.addAll(Objects.requireNonNullElse(data.abortedTransactions(), List.of()));
    }

    int partition() {
        return partition;
    }

    boolean hasAdvanced() {
        return offset > fetchOffset;
    }

    /**
     * Adds messages to the page until it is full, and returns whether all have been read. The checkpoint is just after
     * the page's last message even if this method fails.
     *
     * @throws UpstreamException if a record is damaged or too large
     */
    boolean readInto(Page page) throws InterruptedException {
        try {
            while (!page.isFull()) {
                if (decoder != null) {
                    readRecord(decoder, page);
                } else if (batches.hasNext()) {
                    open(batches.next(), page);
                } else {
                    return true;
                }
            }
            return false;
        } catch (IOException | RuntimeException e) {
            throw new UpstreamException(
                    UpstreamException.Scope.TOPIC,
                    "the record at offset " + offset + " of partition " + partition + " cannot be read: "
                            + Throwables.rootMessage(e));
        } finally {
            checkpoint.offsets.put(partition, offset);
            if (epoch >= 0) {
                checkpoint.epochs.put(partition, epoch);
            }
        }
    }

    private void open(RecordBatch batch, Page page) throws IOException, InterruptedException {
        ByteBuffer batchBytes = bytes.slice(nextBatchAt, batch.sizeInBytes());
        nextBatchAt += batch.sizeInBytes();
        batch.ensureValid();
        if (hasCommittedRecords(batch)) {
            decoder = BatchDecoder.of(partition, batch, batchBytes, buffers, page.memory);
        } else {
            skipRestOf(batch, page);
        }
    }

    private boolean hasCommittedRecords(RecordBatch batch) {
        while (!abortedAhead.isEmpty() && abortedAhead.element().firstOffset() <= batch.lastOffset()) {
            abortedProducers.add(abortedAhead.remove().producerId());
        }
        if (batch.isControlBatch()) {
            // A marker ends its producer's transaction. The broker's list has already told how.
            abortedProducers.remove(batch.producerId());
            return false;
        }
        return !(batch.isTransactional() && abortedProducers.contains(batch.producerId()));
    }

    private void readRecord(BatchDecoder open, Page page) throws IOException, InterruptedException {
        StoredMessage message = open.next();
        if (message == null) {
            close();
            skipRestOf(open.batch, page);
        } else if (message.getPosition() >= offset) {
            // The broker sends whole batches, so the first one may begin before the offset that was asked for.
            page.skippedOffsets |= message.getPosition() > offset;
            page.add(message);
            advance(open.batch, message.getPosition() + 1);
        }
    }

    private void skipRestOf(RecordBatch batch, Page page) {
        if (batch.nextOffset() > offset) {
            page.skippedOffsets = true;
            advance(batch, batch.nextOffset());
        }
    }

    private void advance(RecordBatch batch, long nextOffset) {
        offset = nextOffset;
        epoch = batch.partitionLeaderEpoch();
    }

    /** Frees the current batch's decompressor, which may hold native memory. */
    @Override
    public void close() {
        if (decoder != null) {
            decoder.close();
            decoder = null;
        }
    }
}
