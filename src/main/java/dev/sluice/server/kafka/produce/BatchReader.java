package dev.sluice.server.kafka.produce;

import static dev.sluice.server.kafka.produce.RecordChecks.require;

import dev.sluice.config.LiveSettings;
import dev.sluice.config.TopicSettings;
import dev.sluice.intake.AppendRequestBuilder;
import dev.sluice.intake.Intake;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Placement;
import dev.sluice.server.RequestMemory;
import dev.sluice.server.kafka.protocol.ApiErrorException;
import dev.sluice.server.kafka.state.ProducedBatch;
import dev.sluice.server.kafka.state.ProducerIdAndEpoch;
import java.nio.ByteBuffer;
import org.apache.kafka.common.message.ProduceRequestData.PartitionProduceData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.CompressionType;
import org.apache.kafka.common.record.DefaultRecordBatch;
import org.apache.kafka.common.record.MemoryRecords;
import org.apache.kafka.common.record.RecordBatch;
import org.apache.kafka.common.record.TimestampType;
import org.jspecify.annotations.Nullable;

/** Validates one partition's records as a broker would, and converts them into an append request. */
final class BatchReader {
    private static final short MIN_VERSION_FOR_RECORD_BATCHES = 3;
    private static final short MIN_VERSION_FOR_ZSTD = 7;

    /** What all batches of a request have in common. */
    record RequestContext(
            short version,
            @Nullable String transactionalId,
            Placement.Hash clientHash,
            Decompressor decompressor,
            RequestMemory memory) {}

    private final LiveSettings settings;
    private final Intake intake;

    BatchReader(LiveSettings settings, Intake intake) {
        this.settings = settings;
        this.intake = intake;
    }

    ProducedBatch read(String topic, PartitionProduceData data, RequestContext context) {
        Placement placement = placement(settings.get().topic(topic), data.index(), context);
        if (!(data.records() instanceof MemoryRecords records) || records.sizeInBytes() == 0) {
            throw new ApiErrorException(Errors.INVALID_RECORD, "there are no records");
        }
        RecordBatch first = RecordChecks.entries(records).iterator().next();
        AppendRequestBuilder builder = begin(topic, records.sizeInBytes());
        builder.onGrowth(context.memory::require);
        RecordConverter converter = new RecordConverter(placement, builder);
        if (first.magic() < RecordBatch.MAGIC_VALUE_V2) {
            require(
                    context.version < MIN_VERSION_FOR_RECORD_BATCHES,
                    "this version of Produce takes only record batches");
            new LegacyRecordParser(converter, context.decompressor).read(records);
            require(builder.count() > 0, "there are no records");
            return new ProducedBatch(builder.build(), data.index(), ProducerIdAndEpoch.NONE, 0, null);
        }
        validate(first, records, context);
        readRecords((DefaultRecordBatch) first, records.buffer(), context.decompressor, converter);
        return new ProducedBatch(
                builder.build(),
                data.index(),
                new ProducerIdAndEpoch(first.producerId(), first.producerEpoch()),
                first.baseSequence(),
                first.isTransactional() ? context.transactionalId : null);
    }

    private static Placement placement(TopicSettings topic, int partition, RequestContext context) {
        if (partition < 0 || partition >= topic.advertisedPartitions()) {
            throw new ApiErrorException(Errors.UNKNOWN_TOPIC_OR_PARTITION, "it has no partition " + partition);
        }
        return topic.partitions() > 0
                ? new Placement.Partition(partition)
                : topic.keyHash().orElse(context.clientHash);
    }

    private AppendRequestBuilder begin(String topic, int expectedBytes) {
        try {
            return intake.begin(topic, expectedBytes);
        } catch (InvalidMessageException e) {
            throw new ApiErrorException(Errors.INVALID_TOPIC_EXCEPTION, e.reason());
        }
    }

    private static void validate(RecordBatch batch, MemoryRecords records, RequestContext context) {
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
                !batch.isTransactional() || (batch.hasProducerId() && context.transactionalId != null),
                "a transactional batch needs a producer id and a transactional id");
        if (batch.timestampType() != TimestampType.CREATE_TIME) {
            throw new ApiErrorException(Errors.INVALID_TIMESTAMP, "a producer may not set the time of appending");
        }
        if (Decompressor.codec(batch) == CompressionType.ZSTD && context.version < MIN_VERSION_FOR_ZSTD) {
            throw new ApiErrorException(Errors.UNSUPPORTED_COMPRESSION_TYPE, "zstd needs version 7 of Produce");
        }
    }

    private static void readRecords(
            DefaultRecordBatch batch, ByteBuffer bytes, Decompressor decompressor, RecordConverter converter) {
        int count = batch.countOrNull();
        try {
            RecordParser parser = new RecordParser(count, batch.baseTimestamp(), converter);
            decompressor.decompressRecords(
                    batch, bytes.position(DefaultRecordBatch.RECORD_BATCH_OVERHEAD), parser::read);
            parser.finish();
        } catch (InvalidMessageException e) {
            // On MESSAGE_TOO_LARGE, the Java client splits the batch and retries, possibly for ever.
            throw e.isOverLimit() && count > 1
                    ? new ApiErrorException(Errors.RECORD_LIST_TOO_LARGE, String.valueOf(e.getMessage()))
                    : e;
        }
    }
}
