package dev.sluice.upstream.pulsar.mirror;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.upstream.LoadHistory;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A mirror's place in a Pulsar topic. */
final class MirrorCheckpoint {
    final List<PartitionCheckpoint> partitions = new ArrayList<>();
    final LoadHistory load = new LoadHistory();
    final UnreadableKeys unreadableKeys = new UnreadableKeys();

    /** The fingerprint of the keys that failed to decrypt a withheld message, or 0 if none was withheld. */
    long failedKeysFingerprint;
    /** The cluster's setting when the checkpoint was made. */
    private String servers = "";

    /** @param encoded empty for a mirror that has read nothing */
    MirrorCheckpoint(byte[] encoded) {
        ByteReader in = new ByteReader(encoded);
        if (!in.hasMore()) {
            return;
        }
        failedKeysFingerprint = in.varint();
        partitions.addAll(in.list(() -> PartitionCheckpoint.readPosition(in)));
        if (in.hasMore()) {
            partitions.forEach(partition -> partition.readHistory(in));
            unreadableKeys.read(in);
            servers = in.text();
            load.complete = in.varint() != 0;
            load.mayHaveMissedDelete = in.varint() != 0;
            load.doubtfulLoads = in.count();
            load.completedAt = in.varint();
        } else {
            // A checkpoint of format 1 ends here. Its load reads the compacted view too far to see every delete.
            load.complete = partitions.stream().allMatch(partition -> partition.compactedEnd == null);
            load.mayHaveMissedDelete = !load.complete;
        }
    }

    /** A user who changes the cluster's servers has said where the topic is, which overrides any migration. */
    void useServers(String configured) {
        if (!configured.equals(servers)) {
            partitions.forEach(partition -> partition.migratedTo = null);
        }
        servers = configured;
    }

    @Nullable
    PartitionCheckpoint partition(int index) {
        return index < partitions.size() ? partitions.get(index) : null;
    }

    boolean isSamePositionAs(MirrorCheckpoint other) {
        return failedKeysFingerprint == other.failedKeysFingerprint
                && load.agreesWith(other.load)
                && unreadableKeys.agreesWith(other.unreadableKeys)
                && partitions.size() == other.partitions.size()
                && IntStream.range(0, partitions.size())
                        .allMatch(i -> partitions.get(i).isSamePositionAs(other.partitions.get(i)));
    }

    byte[] encode() {
        ByteWriter out = new ByteWriter().varint(failedKeysFingerprint);
        out.list(partitions, partition -> partition.writePosition(out));
        partitions.forEach(partition -> partition.writeHistory(out));
        return unreadableKeys
                .write(out)
                .text(servers)
                .varint(load.complete ? 1 : 0)
                .varint(load.mayHaveMissedDelete ? 1 : 0)
                .varint(load.doubtfulLoads)
                .varint(load.completedAt)
                .toArray();
    }
}
