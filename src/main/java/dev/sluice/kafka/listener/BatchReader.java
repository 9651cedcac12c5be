package dev.sluice.kafka.listener;

import dev.sluice.config.Settings;
import dev.sluice.config.TopicSettings;
import dev.sluice.intake.Intake;
import dev.sluice.intake.Submission;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Placement;
import java.nio.ByteBuffer;
import org.apache.kafka.common.message.ProduceRequestData.PartitionProduceData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.CompressionType;
import org.apache.kafka.common.record.DefaultRecordBatch;
import org.apache.kafka.common.record.MemoryRecords;
import org.apache.kafka.common.record.RecordBatch;
import org.apache.kafka.common.record.Records;
import org.apache.kafka.common.record.TimestampType;
import org.jspecify.annotations.Nullable;

/** Checks one partition's records as a broker would, and takes them through the intake. */
final class BatchReader {
    private static final short FIRST_WITH_BATCHES = 3;
    private static final short FIRST_WITH_ZSTD = 7;

    /** What all batches of a request have in common. */
    record Envelope(short version, @Nullable String transactionalId, Placement.Hash clientHash, Expander expander) {}

    private final Settings settings;
    private final Intake intake;

    BatchReader(Settings settings, Intake intake) {
        this.settings = settings;
        this.intake = intake;
    }

    ProducedBatch read(String topic, PartitionProduceData data, Envelope envelope) {
        Placement placement = placement(settings.topic(topic), data.index(), envelope);
        if (!(data.records() instanceof MemoryRecords records) || records.sizeInBytes() == 0) {
            throw new Rejection(Errors.INVALID_RECORD, "there are no records");
        }
        RecordBatch first = entries(records).iterator().next();
        Submission submission = begin(topic, records.sizeInBytes());
        RecordMessages messages = new RecordMessages(placement, submission);
        if (first.magic() < RecordBatch.MAGIC_VALUE_V2) {
            require(envelope.version < FIRST_WITH_BATCHES, "this version of Produce takes only record batches");
            new OldMessages(messages, envelope.expander).read(records);
            require(submission.count() > 0, "there are no records");
            return new ProducedBatch(submission.seal(), data.index(), Identity.NONE, 0, null);
        }
        check(first, records, envelope);
        readRecords((DefaultRecordBatch) first, records.buffer(), envelope.expander, messages);
        return new ProducedBatch(
                submission.seal(),
                data.index(),
                new Identity(first.producerId(), first.producerEpoch()),
                first.baseSequence(),
                first.isTransactional() ? envelope.transactionalId : null);
    }

    private static Placement placement(TopicSettings topic, int partition, Envelope envelope) {
        if (partition < 0 || partition >= Topology.partitions(topic)) {
            throw new Rejection(Errors.UNKNOWN_TOPIC_OR_PARTITION, "it has no partition " + partition);
        }
        return topic.partitions() > 0
                ? new Placement.Partition(partition)
                : topic.keyHash().orElse(envelope.clientHash);
    }

    private Submission begin(String topic, int expectedBytes) {
        try {
            return intake.begin(topic, expectedBytes);
        } catch (InvalidMessageException e) {
            throw new Rejection(Errors.INVALID_TOPIC_EXCEPTION, e.reason());
        }
    }

    private static void check(RecordBatch batch, MemoryRecords records, Envelope envelope) {
        batch.ensureValid();
        require(batch.sizeInBytes() == records.sizeInBytes(), "a request holds one batch for each partition");
        require(!batch.isControlBatch(), "a producer may not write control records");
        require(
                batch.countOrNull() > 0 && batch.countOrNull() == batch.lastOffset() - batch.baseOffset() + 1,
                "the batch is empty, or its offsets and its count of records disagree");
        require(
                !batch.hasProducerId() || (batch.baseSequence() >= 0 && batch.producerEpoch() >= 0),
                "a batch with a producer id needs an epoch and a sequence number");
        require(
                !batch.isTransactional() || (batch.hasProducerId() && envelope.transactionalId != null),
                "a transactional batch needs a producer id and a transactional id");
        if (batch.timestampType() != TimestampType.CREATE_TIME) {
            throw new Rejection(Errors.INVALID_TIMESTAMP, "a producer may not set the time of appending");
        }
        if (Expander.codec(batch) == CompressionType.ZSTD && envelope.version < FIRST_WITH_ZSTD) {
            throw new Rejection(Errors.UNSUPPORTED_COMPRESSION_TYPE, "zstd needs version 7 of Produce");
        }
    }

    private static void readRecords(
            DefaultRecordBatch batch, ByteBuffer bytes, Expander expander, RecordMessages into) {
        int count = batch.countOrNull();
        try {
            ByteBuffer plain = expander.expand(batch, bytes.position(DefaultRecordBatch.RECORD_BATCH_OVERHEAD));
            new RecordParser(plain, batch.baseTimestamp(), into).read(count);
        } catch (InvalidMessageException e) {
            // Told that a message is too large, the Java client splits the batch and tries again, perhaps for ever.
            throw e.isOverLimit() && count > 1
                    ? new Rejection(Errors.RECORD_LIST_TOO_LARGE, String.valueOf(e.getMessage()))
                    : e;
        }
    }

    /** Left to itself, kafka-clients ignores an entry that is cut short, and overflows on one that claims 2 GB. */
    static Iterable<? extends RecordBatch> entries(MemoryRecords records) {
        ByteBuffer bytes = records.buffer();
        long end = 0;
        while (end + Records.LOG_OVERHEAD <= bytes.limit()) {
            end += Records.LOG_OVERHEAD + Integer.toUnsignedLong(bytes.getInt((int) end + Records.SIZE_OFFSET));
        }
        if (end != bytes.limit()) {
            throw new Rejection(Errors.CORRUPT_MESSAGE, "the records are cut short");
        }
        return records.batches();
    }

    static void require(boolean holds, String otherwise) {
        if (!holds) {
            throw new Rejection(Errors.INVALID_RECORD, otherwise);
        }
    }
}
