package dev.sluice.upstream.pulsar.mirror;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.upstream.Continuity;
import dev.sluice.upstream.pulsar.client.Position;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A mirror's place in one partition, and what the partition has shown of its history. Pulsar tells a client neither
 * whether a topic is compacted, nor whether it has been created anew.
 */
final class PartitionCheckpoint {
    /** {@link Position#EARLIEST} until the load has read something. */
    Position lastRead = Position.EARLIEST;
    /**
     * The publish time of the last entry read, or 0 if unknown. Detects another cluster that uses the same ledger ids.
     */
    long publishTime;
    /** Where reading the compacted view stops. Null before the load starts, and once the log is being read. */
    @Nullable
    Position compactedEnd;

    final ChunkedMessages chunkedMessages = new ChunkedMessages();

    /** The service URL of the cluster to which the partition has migrated. The positions are those of that cluster. */
    @Nullable
    String migratedTo;

    /** The log no longer has the ledger that the mirror stopped in. */
    boolean lostLedger;
    /** The rebuild has read a message from before the place where the mirror had stopped, so the topic is the same. */
    boolean hasOldMessage;
    /** The load has seen that the partition has a compacted view. */
    boolean isCompacted;

    boolean hasBegun() {
        return compactedEnd != null || !lastRead.equals(Position.EARLIEST);
    }

    boolean hasReadEntry() {
        return isCompacted || lastRead.entry() >= 0;
    }

    /** The time tells this topic's entries from those of another cluster, whose ledgers have the same numbers. */
    boolean includes(Position position, long time) {
        return !position.isAfter(lastRead) && (publishTime == 0 || time <= publishTime);
    }

    /** Returns to the partition's beginning, at another cluster or with null at the configured one. */
    void restartAt(@Nullable String serviceUrl) {
        migratedTo = serviceUrl;
        lastRead = Position.EARLIEST;
        publishTime = 0;
        compactedEnd = null;
        isCompacted = false;
        chunkedMessages.clear();
    }

    /** If the log has lost a later ledger, an old message can only have come from the compacted view. */
    Continuity continuitySince(@Nullable PartitionCheckpoint beforeRebuild) {
        if (migratedTo != null) {
            return Continuity.MIGRATED;
        }
        if (beforeRebuild == null || !hasOldMessage) {
            return Continuity.NEW_TOPIC;
        }
        return beforeRebuild.lostLedger || isCompacted ? Continuity.COMPLETE : Continuity.TRIMMED;
    }

    boolean isSamePositionAs(PartitionCheckpoint other) {
        return lastRead.equals(other.lastRead)
                && publishTime == other.publishTime
                && Objects.equals(compactedEnd, other.compactedEnd)
                && Objects.equals(migratedTo, other.migratedTo)
                && chunkedMessages.startFor(lastRead).equals(other.chunkedMessages.startFor(lastRead));
    }

    void writePosition(ByteWriter out) {
        lastRead.write(out.varint(publishTime).varint(compactedEnd == null ? 0 : 1));
        if (compactedEnd != null) {
            compactedEnd.write(out);
        }
    }

    static PartitionCheckpoint readPosition(ByteReader in) {
        PartitionCheckpoint partition = new PartitionCheckpoint();
        partition.publishTime = in.varint();
        boolean loading = in.varint() != 0;
        partition.lastRead = Position.read(in);
        partition.compactedEnd = loading ? Position.read(in) : null;
        return partition;
    }

    void writeHistory(ByteWriter out) {
        chunkedMessages.write(out);
        out.varint(lostLedger ? 1 : 0).varint(hasOldMessage ? 1 : 0).varint(isCompacted ? 1 : 0);
        out.text(Objects.requireNonNullElse(migratedTo, ""));
    }

    void readHistory(ByteReader in) {
        chunkedMessages.read(in);
        lostLedger = in.varint() != 0;
        hasOldMessage = in.varint() != 0;
        isCompacted = in.varint() != 0;
        String serviceUrl = in.text();
        migratedTo = serviceUrl.isEmpty() ? null : serviceUrl;
    }
}
