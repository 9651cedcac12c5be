package dev.sluice.store.log;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.message.internal.MessageCodec;
import dev.sluice.message.internal.MessageView;
import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Encoded messages of one topic, without positions: the content of a batch or of a schedule entry.
 *
 * @param rawBytes the uncompressed size of the messages
 * @param payload the messages. They are compressed with zstd if and only if the payload is shorter than {@code
 *     rawBytes}.
 */
public record Chunk(int count, Destinations destinations, int rawBytes, ByteBuffer payload) {
    /** The uncompressed size at which a chunk or batch takes no more messages. */
    static final int FULL_BYTES = 128 << 10;

    /** A smaller chunk stays uncompressed until its commit, where it is compressed together with other small chunks. */
    static final int SMALL_BYTES = 16 << 10;

    private static final int WORTH_COMPRESSING_BYTES = 512;

    boolean isSmall() {
        return rawBytes < SMALL_BYTES && payload.remaining() == rawBytes;
    }

    public int storedBytes() {
        return payload.remaining();
    }

    /** Decodes the messages, and gives them consecutive positions and the given run id and time. */
    List<StoredMessage> messages(long runId, long firstPosition, long acceptedAt) {
        ByteReader in = payload.remaining() == rawBytes
                ? new ByteReader(payload.array(), payload.position(), rawBytes)
                : new ByteReader(
                        Compression.decompress(payload.array(), payload.position(), payload.remaining(), rawBytes));
        return MessageCodec.read(in, count, runId, firstPosition, acceptedAt);
    }

    /** Positions the view before the first message. The messages are decompressed into the buffer, if they fit. */
    public void open(MessageView view, byte[] buffer) {
        if (payload.remaining() == rawBytes) {
            view.reset(payload.array(), payload.position());
            return;
        }
        byte[] raw = buffer.length >= rawBytes ? buffer : new byte[rawBytes];
        Compression.decompress(payload.array(), payload.position(), payload.remaining(), raw, rawBytes);
        view.reset(raw, 0);
    }

    /** Returns the indexes of the messages that go to the cluster. */
    public BitSet indexesFor(String cluster) {
        BitSet indexes = new BitSet(count);
        if (destinations.countFor(cluster) == count) {
            indexes.set(0, count);
        } else if (destinations.countFor(cluster) > 0) {
            byte[] name = cluster.getBytes(UTF_8);
            boolean isDefault = destinations.defaults().contains(cluster);
            MessageView view = new MessageView();
            open(view, new byte[0]);
            for (int i = 0; i < count; i++) {
                view.next();
                boolean tagged = view.encodedClusters().isPresent();
                indexes.set(i, !view.isReplicationDisabled() && (tagged ? view.hasClusterTag(name) : isDefault));
            }
        }
        return indexes;
    }

    /** Concatenates and compresses small chunks, which must have the same default destinations. */
    static Chunk concat(List<Chunk> small) {
        ByteWriter raw = new ByteWriter(small.stream().mapToInt(Chunk::rawBytes).sum());
        Destinations destinations = small.get(0).destinations;
        int count = 0;
        for (Chunk chunk : small) {
            destinations = count == 0 ? destinations : destinations.plus(chunk.destinations);
            count += chunk.count;
            raw.raw(chunk.payload.array(), chunk.payload.position(), chunk.rawBytes);
        }
        byte[] payload =
                raw.size() < WORTH_COMPRESSING_BYTES ? raw.array() : Compression.compress(raw.array(), raw.size());
        return new Chunk(count, destinations, raw.size(), ByteBuffer.wrap(payload));
    }

    /** Returns the same messages, of which the untagged ones go to the given clusters. */
    public Chunk withDefaults(List<String> defaults) {
        if (destinations.defaults().equals(defaults)) {
            return this;
        }
        Map<String, Integer> counts = new HashMap<>();
        int local = 0;
        MessageView view = new MessageView();
        open(view, new byte[0]);
        for (int i = 0; i < count; i++) {
            view.next();
            List<String> clusters = view.isReplicationDisabled()
                    ? List.of()
                    : view.encodedClusters().isPresent() ? view.clusters() : defaults;
            local += clusters.isEmpty() ? 1 : 0;
            for (String cluster : clusters) {
                // Any other tag names a cluster that is reached by geo-replication.
                if (defaults.contains(cluster) || destinations.counts().containsKey(cluster)) {
                    counts.merge(cluster, 1, Integer::sum);
                }
            }
        }
        return withDestinations(new Destinations(defaults, counts, local));
    }

    Chunk withDestinations(Destinations other) {
        return new Chunk(count, other, rawBytes, payload);
    }

    public void write(ByteWriter out) {
        destinations.write(out.varint(count));
        out.varint(rawBytes).sized(payload);
    }

    public static Chunk read(ByteReader in) {
        return new Chunk(in.count(), Destinations.read(in), in.count(), in.view());
    }
}
