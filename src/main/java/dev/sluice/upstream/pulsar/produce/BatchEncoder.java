package dev.sluice.upstream.pulsar.produce;

import dev.sluice.config.ClusterSettings;
import dev.sluice.message.KeyValueEncodingType;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.message.internal.MessageView;
import dev.sluice.upstream.EncodingBuffers;
import dev.sluice.upstream.OutboundBatch;
import dev.sluice.upstream.OutboundCursor;
import dev.sluice.upstream.pulsar.client.EntryEncoder;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.pulsar.common.api.proto.MessageMetadata;
import org.apache.pulsar.common.api.proto.SingleMessageMetadata;
import org.jspecify.annotations.Nullable;

/** Turns stored messages into compressed batches for one cluster. Not thread-safe. */
final class BatchEncoder {
    /** The replication list that keeps a message in the cluster that receives it. */
    private static final List<String> NOT_REPLICATED = List.of("__local__");

    private final RecordEncoder records;
    private final EntryEncoder entries;
    private final List<String> reaches;

    BatchEncoder(ClusterSettings cluster, String agentName) {
        this.records = new RecordEncoder(agentName);
        this.entries = new EntryEncoder(cluster);
        this.reaches = cluster.reaches();
    }

    /** Encodes the messages from position {@code from} (inclusive) to {@code to} (exclusive) as records. */
    Records read(OutboundBatch outbound, long from, long to, Route route, EncodingBuffers buffers) {
        Records result = new Records(buffers);
        RecordGroup[] openGroups = new RecordGroup[Math.max(1, route.partitions())];
        OutboundCursor cursor = buffers.cursor();
        MessageView message = cursor.message();
        ByteWriter out = buffers.records();
        PartitionKey key = new PartitionKey();
        cursor.open(outbound);
        while (cursor.next()) {
            if (cursor.position() < from || cursor.position() >= to) {
                continue;
            }
            key.read(message);
            int partition = route.partition(cursor, key);
            RecordGroup group = openGroups[partition];
            if (group == null || !group.accepts(message, key)) {
                group = openGroups[partition] = new RecordGroup(message, key, entries.encrypts());
                result.groupsByPartition
                        .computeIfAbsent(partition, unused -> new ArrayList<>())
                        .add(group);
            }
            int offset = out.size();
            records.write(cursor, key, out);
            group.add(cursor.position(), offset, out.size() - offset);
            if (result.keyValueEncoding == null) {
                result.keyValueEncoding = message.keyValueEncoding();
            }
        }
        return result;
    }

    /** Records that are sorted by partition, but not yet cut into batches. Valid until their buffers are closed. */
    final class Records {
        private final EncodingBuffers buffers;
        private final Map<Integer, List<RecordGroup>> groupsByPartition = new TreeMap<>();
        private @Nullable KeyValueEncodingType keyValueEncoding;

        private Records(EncodingBuffers buffers) {
            this.buffers = buffers;
        }

        Map<Integer, List<RecordGroup>> groupsByPartition() {
            return groupsByPartition;
        }

        /** Returns the encoding of the first KeyValue message, or null if there is none. */
        @Nullable
        KeyValueEncodingType keyValueEncoding() {
            return keyValueEncoding;
        }

        /** Returns a batch of the group's messages from index {@code from} (inclusive) to {@code to} (exclusive). */
        ProducerBatch toBatch(RecordGroup group, int from, int to, MessageMetadata metadata, boolean isProof) {
            byte[] array = buffers.records().array();
            ByteBuf firstRecord = Unpooled.wrappedBuffer(array, group.offset(from), group.length(from));
            SingleMessageMetadata first = new SingleMessageMetadata();
            first.parseFrom(firstRecord, firstRecord.readInt());
            describeRouting(first, group, metadata.setSequenceId(group.position(from)));

            ByteWriter payload = buffers.batch();
            payload.truncate(0);
            if (to - from == 1) {
                // As with the stock producer, a single message is sent without the framing of a batch.
                describeContent(first, metadata);
                payload.raw(array, group.offset(from) + firstRecord.readerIndex(), firstRecord.readableBytes());
            } else {
                metadata.setNumMessagesInBatch(to - from).setHighestSequenceId(group.position(to - 1));
                // Records that are adjacent in the buffer, as all are with one partition, are copied together.
                for (int i = from; i < to; ) {
                    int start = group.offset(i);
                    int end = start;
                    while (i < to && group.offset(i) == end) {
                        end += group.length(i++);
                    }
                    payload.raw(array, start, end - start);
                }
            }
            return new ProducerBatch(entries.encode(metadata, buffers), isProof);
        }
    }

    private void describeRouting(SingleMessageMetadata first, RecordGroup group, MessageMetadata metadata) {
        if (first.hasPartitionKey()) {
            metadata.setPartitionKey(first.getPartitionKey())
                    .setPartitionKeyB64Encoded(first.isPartitionKeyB64Encoded());
        }
        if (first.hasOrderingKey()) {
            metadata.setOrderingKey(first.getOrderingKey());
        }
        if (!group.clusters.isEmpty()) {
            List<String> onward =
                    group.clusters.stream().filter(reaches::contains).toList();
            metadata.addAllReplicateTos(onward.isEmpty() ? NOT_REPLICATED : onward);
        }
    }

    private static void describeContent(SingleMessageMetadata message, MessageMetadata metadata) {
        message.getPropertiesList()
                .forEach(property ->
                        metadata.addProperty().setKey(property.getKey()).setValue(property.getValue()));
        if (message.hasEventTime()) {
            metadata.setEventTime(message.getEventTime());
        }
        if (message.isNullValue()) {
            metadata.setNullValue(true);
        }
        if (message.isNullPartitionKey()) {
            metadata.setNullPartitionKey(true);
        }
    }
}
