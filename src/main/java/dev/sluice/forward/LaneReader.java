package dev.sluice.forward;

import dev.sluice.message.StoredMessage;
import dev.sluice.store.Batch;
import dev.sluice.store.Counter;
import dev.sluice.store.Destinations;
import dev.sluice.store.LaneState;
import dev.sluice.store.Store;
import dev.sluice.store.TopicState;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;

/** Cuts one stretch from a lane: whole batches where they fit, and part of one where even that is too much. */
final class LaneReader {
    /** What a message in flight costs besides its own bytes: its id upstream, and the client's bookkeeping. */
    private static final int MESSAGE_OVERHEAD_BYTES = 64;

    private static final int MAX_BATCHES = 4_096;

    private final Store store;
    private final String cluster;
    private final Lane lane;
    private final long maxBytes;
    private final TopicState topic;
    private final LaneState state;
    private final long now;

    private final List<Parcel.Item> items = new ArrayList<>();
    private long position;
    private long run;
    private long messages;
    private long expired;
    private long bytes;
    private long expiresIn;
    private int batches;

    private LaneReader(Store store, String cluster, Lane lane, long maxBytes) {
        this.store = store;
        this.cluster = cluster;
        this.lane = lane;
        this.maxBytes = maxBytes;
        this.topic = Objects.requireNonNull(store.topic(lane.topic));
        this.state = Objects.requireNonNull(topic.lanes().get(cluster));
        this.now = store.clocks().now().elapsed();
        // While a lane is empty, the store moves its cursor past what is for other clusters.
        this.position = Math.max(lane.sentPosition(), state.cursor());
    }

    static Stretch read(Store store, String cluster, Lane lane, long maxBytes) {
        LaneReader reader = new LaneReader(store, cluster, lane, maxBytes);
        store.read(reader.topic, reader.position, reader::take);
        // Looked at after the read, during which drop-oldest may have taken batches from under it.
        LaneState now = Objects.requireNonNull(
                Objects.requireNonNull(store.topic(lane.topic)).lanes().get(cluster));
        if (now.count(Counter.SETTLED) > lane.sent()) {
            lane.queued(now.count(Counter.QUEUED), Long.MIN_VALUE);
            return new Stretch(null, now.cursor(), now.count(Counter.SETTLED) - lane.sent(), 0, 0, 0);
        }
        if (reader.batches == 0) {
            throw new Fault(Fault.Scope.TOPIC, "the store has lost " + lane.unsent() + " messages of this topic");
        }
        Parcel parcel = reader.items.isEmpty() ? null : new Parcel(lane.topic, reader.run, reader.items);
        return new Stretch(parcel, reader.position, reader.messages, reader.expired, reader.bytes, reader.expiresIn);
    }

    private boolean take(Batch batch) {
        batches++;
        int count = batch.chunk().destinations().countFor(cluster);
        long ttl = lane.settings.ttlMillis();
        boolean isExpired = ttl > 0 && now - batch.appendedAt() > ttl;
        long size = batch.chunk().rawBytes() + (long) MESSAGE_OVERHEAD_BYTES * count;
        if (count > 0 && !isExpired) {
            if (maxBytes == 0 || (!items.isEmpty() && (batch.run() != run || bytes + size > maxBytes))) {
                expiresIn = batch.appendedAt() + ttl + 1 - now;
                return false;
            }
        }
        if (count == 0 || (isExpired && position <= batch.first())) {
            messages += count;
            expired += count;
            position = batch.end();
        } else {
            takeMessages(batch, isExpired);
        }
        // If another batch like this one would not fit, reading it would be in vain.
        boolean roomLeft = items.isEmpty() || bytes + size <= maxBytes;
        return roomLeft && position == batch.end() && messages < lane.unsent() && batches < MAX_BATCHES;
    }

    private void takeMessages(Batch batch, boolean isExpired) {
        Destinations destinations = batch.chunk().destinations();
        boolean all = destinations.countFor(cluster) == batch.chunk().count();
        Set<Long> condemned = state.count(Counter.CONDEMNED) == 0
                ? Set.of()
                : store.deadLetters().condemned(cluster, topic, batch.first(), batch.end());
        List<StoredMessage> stored = batch.messages();
        long valueBytes = 0;
        for (StoredMessage message : stored) {
            valueBytes += message.size();
        }
        long fieldBytes = (batch.chunk().rawBytes() - valueBytes) / stored.size() + MESSAGE_OVERHEAD_BYTES;
        for (position = Math.max(position, batch.first()); position < batch.end(); position++) {
            StoredMessage message = stored.get((int) (position - batch.first()));
            if (!all && !destinations.includes(message, cluster)) {
                continue;
            }
            if (isExpired) {
                expired++;
            } else if (!items.isEmpty() && bytes + message.size() + fieldBytes > maxBytes) {
                return;
            } else if (condemned.isEmpty() || !condemned.contains(position)) {
                items.add(new Parcel.Item(message, position, lane.sent() + messages));
                bytes += message.size() + fieldBytes;
                run = batch.run();
            }
            messages++;
        }
    }
}
