package dev.sluice.forward.latest;

import dev.sluice.message.internal.MessageView;
import dev.sluice.store.Store;
import dev.sluice.store.log.Batch;
import dev.sluice.store.log.Chunk;
import dev.sluice.store.log.LaneState;
import dev.sluice.store.log.TopicState;
import java.util.BitSet;
import java.util.Objects;

/**
 * Judges one segment of a lane. It first collects the keys of the segment, which ends where they no longer fit. It then
 * reads on, until each of them has come again or the log ends.
 */
final class SegmentScan {
    static final int MAX_POSITIONS = 1 << 22;

    private static final long MIN_TABLE_BYTES = 256 << 10;
    private static final long STEP_BYTES = 4 << 20;

    /** Reading a batch takes about as long as going through this many bytes of messages. */
    private static final int BATCH_COST_BYTES = 1 << 10;

    private static final int BUFFER_BYTES = 160 << 10;

    final String topic;
    final Segment segment;

    /** The offsets in the segment at which the lane has a message. */
    final BitSet laneOffsets = new BitSet();

    private final Store store;
    private final String cluster;
    private final KeyOffsets offsets;
    /** The offsets of the segment's imported messages. */
    private final BitSet imported = new BitSet();

    private final MessageView message = new MessageView();
    private byte[] buffer = {};

    /** The next message to read. */
    private long position;

    /** How many messages of the segment are the latest of their key so far. */
    private int candidates;

    private long stepBytes;
    private boolean horizonMoved;

    SegmentScan(Store store, String cluster, TopicState log, long from, int maxPositions, int clusterCount) {
        LaneState lane = Objects.requireNonNull(log.lanes().get(cluster));
        long tableBytes = store.memory().forwarding().capacity() / 4 / Math.max(1, clusterCount);
        this.store = store;
        this.cluster = cluster;
        this.topic = log.name();
        this.segment = new Segment(from, Math.min(log.end(), from + maxPositions), log.end(), lane);
        this.offsets = new KeyOffsets(Math.max(MIN_TABLE_BYTES, tableBytes));
        this.position = from;
    }

    long bytes() {
        return offsets.bytes() + segment.bytes() + (imported.size() + laneOffsets.size()) / Byte.SIZE + buffer.length;
    }

    /** Reads a bounded part of the log, and returns whether the segment is complete. */
    boolean step() {
        long start = store.clock().now().elapsed();
        TopicState log = Objects.requireNonNull(store.topic(topic));
        if (!horizonMoved && stepBytes > 0) {
            // A scan may rest through an outage. Only once, so that senders cannot keep it from ending.
            horizonMoved = start - segment.scannedAt > Math.max(1_000, segment.scanMillis);
            segment.horizon = horizonMoved ? log.end() : segment.horizon;
        }
        stepBytes = 0;
        store.lane(log, cluster).read(position, segment.horizon, this::read);
        segment.scannedAt = store.clock().now().elapsed();
        segment.scanMillis += segment.scannedAt - start;
        return stepBytes < STEP_BYTES || !hasWork();
    }

    private boolean hasWork() {
        return position < segment.horizon && (position < segment.to || candidates > 0);
    }

    private boolean read(Batch batch) {
        Chunk chunk = batch.chunk();
        stepBytes += BATCH_COST_BYTES;
        BitSet inLane = chunk.indexesFor(cluster);
        inLane.clear(0, (int) Math.max(0, position - batch.first()));
        for (int index = inLane.nextSetBit(0);
                index >= 0 && batch.first() + index < segment.to;
                index = inLane.nextSetBit(index + 1)) {
            laneOffsets.set((int) (batch.first() + index - segment.from));
        }
        // A replayed message is older than its position says, and the user has asked for it to be sent.
        if (batch.replayOf() == null && !inLane.isEmpty()) {
            stepBytes += chunk.rawBytes();
            if (buffer.length < Math.min(chunk.rawBytes(), BUFFER_BYTES)) {
                buffer = new byte[Math.min(2 * chunk.rawBytes(), BUFFER_BYTES)];
            }
            chunk.open(message, buffer);
            for (int index = 0; index < chunk.count(); index++) {
                message.next();
                if (inLane.get(index) && message.key().isPresent()) {
                    judge(batch.first() + index, batch.imported());
                }
            }
            message.reset(buffer, 0);
        }
        position = batch.end();
        return stepBytes < STEP_BYTES && hasWork();
    }

    private void judge(long at, boolean isImported) {
        int earlier = offsets.find(message);
        if (earlier != KeyOffsets.NO_OFFSET) {
            // An imported message may be older than one that this agent has accepted itself.
            if (!isImported || imported.get(earlier)) {
                segment.superseded.set(earlier);
            }
            offsets.set(KeyOffsets.NO_OFFSET);
            candidates--;
        }
        // A delete is always sent. In Pulsar and in tables, an empty value is one too.
        if (at < segment.to && message.value().length() > 0) {
            if (offsets.set((int) (at - segment.from))) {
                imported.set((int) (at - segment.from), isImported);
                candidates++;
            } else {
                segment.to = at;
            }
        }
    }
}
