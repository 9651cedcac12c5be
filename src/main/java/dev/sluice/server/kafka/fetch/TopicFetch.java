package dev.sluice.server.kafka.fetch;

import dev.sluice.kafka.RecordEncoder;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.message.internal.text.Text;
import dev.sluice.store.log.Batch;
import dev.sluice.store.log.range.PositionRange;
import dev.sluice.upstream.OutboundCursor;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.message.FetchResponseData.FetchableTopicResponse;
import org.apache.kafka.common.message.FetchResponseData.PartitionData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.MemoryRecords;
import org.jspecify.annotations.Nullable;

/** Reads all of a fetch's partitions of one topic, in one pass over the topic's log. */
final class TopicFetch implements LogScanner.Visitor {
    private static final int MAX_SKIPS = 64;

    private static final class Partition {
        final int index;
        final FetchSpec.Partition wanted;
        Errors error = Errors.NONE;

        /** The partition has no record between the consumer's offset and this position. */
        long start;

        @Nullable
        RecordBatchBuilder records;

        Partition(int index, FetchSpec.Partition wanted) {
            this.index = index;
            this.wanted = wanted;
        }
    }

    private final PartitionLogs logs;
    private final RecordEncoder encoder;
    private final TopicSnapshot topic;
    private final FetchResult result;
    private final List<Partition> partitions = new ArrayList<>();

    /** The partitions that are read, by their numbers. */
    private final @Nullable Partition[] byIndex;

    private final ByteWriter encoded = new ByteWriter(512);
    private long position = Long.MAX_VALUE;
    private int bytesBeforeBatch;

    /** The positions without messages at which the last scan has stopped. */
    private @Nullable PositionRange removedAhead;

    TopicFetch(
            PartitionLogs logs, RecordEncoder encoder, TopicSnapshot topic, FetchSpec.Topic spec, FetchResult result) {
        this.logs = logs;
        this.encoder = encoder;
        this.topic = topic;
        this.result = result;
        this.byIndex = new Partition[topic.layout().partitions()];

        spec.partitions().forEach((index, wanted) -> add(new Partition(index, wanted)));
    }

    private void add(Partition partition) {
        partitions.add(partition);
        long offset = partition.wanted.offset();
        if (partition.index >= byIndex.length) {
            partition.error = Errors.UNKNOWN_TOPIC_OR_PARTITION;
        } else if (logs.epochs.fences(partition.wanted.leaderEpoch())) {
            partition.error = Errors.FENCED_LEADER_EPOCH;
        } else if (offset < 0 || offset > topic.end()) {
            refuse(partition, "the topic's offsets are from 0 to " + topic.end());
        } else {
            partition.start =
                    Math.min(topic.end(), topic.gaps().skipForward(partition.index, partition.wanted.unexpired()));
            position = Math.min(position, partition.start);
            byIndex[partition.index] = partition;
        }
    }

    /** Returns whether there is anything to read. */
    boolean isBehind() {
        return position < topic.end();
    }

    /** Adds as many records to the result as fit. */
    void read(Function<String, FetchHandler.EmptyRanges> emptyRanges) {
        for (int skips = 0; isBehind() && result.takesMore() && skips < MAX_SKIPS; skips++) {
            removedAhead = null;
            position = logs.scanner().scan(topic, position, topic.end(), this);
            if (removedAhead == null || !skip(removedAhead, emptyRanges)) {
                break;
            }
        }
        result.isUnfinished |= isBehind();
    }

    /**
     * Only a removed range at the start of the log is an error. Elsewhere a consumer that resets to the earliest offset
     * would come back to the range for ever, so it is skipped, as in a compacted topic.
     */
    private boolean skip(PositionRange removed, Function<String, FetchHandler.EmptyRanges> emptyRanges) {
        long earliest = logs.scanner().earliest(topic);
        if (earliest < removed.to()) {
            logs.warn("A Kafka consumer skips the offsets " + removed.from() + " to " + (removed.to() - 1)
                    + " of topic " + Text.quote(topic.name()) + ", whose messages are no longer stored");
            position = removed.to();
            return true;
        }
        // The groups are asked only now, because the log may have been trimmed since the request arrived.
        FetchHandler.EmptyRanges empty = emptyRanges.apply(topic.name());
        boolean goesOn = true;
        for (Partition partition : partitions) {
            if (partition.error != Errors.NONE || partition.start >= removed.to()) {
                continue;
            }
            if (partition.records != null) {
                goesOn = false;
            } else if (empty.contains(
                    partition.index, new PositionRange(Math.max(partition.start, position), removed.to()))) {
                partition.start = removed.to();
            } else {
                refuse(partition, "the messages before " + earliest + " are no longer stored");
                goesOn = false;
            }
        }
        position = goesOn ? removed.to() : position;
        return goesOn;
    }

    private void refuse(Partition partition, String reason) {
        partition.error = Errors.OFFSET_OUT_OF_RANGE;
        result.outOfRange.add(new TopicPartition(topic.name(), partition.index));
        logs.warn("A Kafka consumer asked for offset " + partition.wanted.offset() + " of topic "
                + Text.quote(topic.name()) + ", but " + reason);
    }

    @Override
    public boolean cross(PositionRange removed) {
        removedAhead = removed;
        return false;
    }

    @Override
    public boolean enter(Batch batch) {
        bytesBeforeBatch = result.bytes;
        if (batch.chunk().rawBytes() > result.maxChunkBytes) {
            result.largeChunkBytes = batch.chunk().rawBytes();
        }
        return result.takesMore();
    }

    /** A batch that fits only in part would be read and decompressed again for the next fetch. */
    @Override
    public boolean wantsMore() {
        result.isFull |= result.bytes + (result.bytes - bytesBeforeBatch) > result.maxBytes;
        return result.takesMore();
    }

    @Override
    public boolean visit(int index, OutboundCursor cursor) {
        Partition partition = byIndex[index];
        long offset = cursor.position();
        if (partition == null || offset < partition.start) {
            return true;
        }
        encoded.truncate(0);
        encoder.write(cursor, /* keepEventTime= */ false, encoded);
        RecordBatchBuilder records = partition.records;
        int before = records == null ? 0 : records.size();
        int size = RecordBatchBuilder.maxSizeOf(encoded.size(), records == null);
        // The first record is sent whatever its size, or the consumer could never pass it.
        boolean fits = result.bytes == 0
                || (result.bytes + size <= result.maxBytes && before + size <= partition.wanted.maxBytes());
        if (!fits || (records != null && !records.reaches(offset))) {
            result.isFull = true;
            return false;
        }
        if (records == null) {
            records = partition.records = new RecordBatchBuilder(result.newBuffer(size), offset, cursor.eventTime());
        }
        records.add(offset, cursor.eventTime(), encoded);
        result.bytes += records.size() - before;
        return true;
    }

    /** Adds the partitions to the response. */
    void finish() {
        FetchableTopicResponse response = new FetchableTopicResponse().setTopic(topic.name());
        Map<Integer, FetchSpec.Partition> next = new HashMap<>();
        Map<Integer, Long> needed = new HashMap<>();
        for (Partition partition : partitions) {
            if (partition.error != Errors.NONE) {
                response.partitions().add(refusal(partition.index, partition.error));
                result.hasError = true;
                continue;
            }
            RecordBatchBuilder records = partition.records;
            long nextOffset = records == null ? partition.wanted.offset() : records.nextOffset();
            long reached = Math.max(position, partition.start);
            long unexpired = partition.wanted.unexpired();
            topic.gaps().add(partition.index, new PositionRange(Math.max(nextOffset, unexpired), reached));
            if (records != null && unexpired > partition.wanted.offset()) {
                logs.warn("A Kafka consumer skips the offsets " + partition.wanted.offset() + " to " + (unexpired - 1)
                        + " of topic " + Text.quote(topic.name()) + ", which have expired for its group");
            }
            // A consumer knows that it is at the end when its offset is the high watermark.
            long highWatermark = reached == topic.end() ? nextOffset : topic.end();
            response.partitions()
                    .add(new PartitionData()
                            .setPartitionIndex(partition.index)
                            .setHighWatermark(highWatermark)
                            .setLastStableOffset(highWatermark)
                            .setRecords(records == null ? MemoryRecords.EMPTY : records.build(topic.leaderEpoch())));
            next.put(partition.index, partition.wanted.at(nextOffset));
            needed.put(partition.index, records == null ? reached : partition.start);
        }
        result.data.responses().add(response);
        result.topics.add(new FetchResult.Topic(topic, needed, new FetchSpec.Topic(topic.name(), next)));
    }

    /** Returns a response for a topic that is not read. */
    static FetchableTopicResponse refusal(String topic, Collection<Integer> partitions, Errors error) {
        return new FetchableTopicResponse()
                .setTopic(topic)
                .setPartitions(
                        partitions.stream().map(index -> refusal(index, error)).toList());
    }

    private static PartitionData refusal(int partition, Errors error) {
        return new PartitionData()
                .setPartitionIndex(partition)
                .setErrorCode(error.code())
                .setHighWatermark(-1)
                .setRecords(MemoryRecords.EMPTY);
    }
}
