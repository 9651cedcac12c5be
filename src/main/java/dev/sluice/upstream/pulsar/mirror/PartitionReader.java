package dev.sluice.upstream.pulsar.mirror;

import dev.sluice.upstream.CheckpointOutdatedException;
import dev.sluice.upstream.Continuity;
import dev.sluice.upstream.LoadHistory;
import dev.sluice.upstream.pulsar.client.BrokerConsumer;
import dev.sluice.upstream.pulsar.client.Position;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;

/**
 * Reads one partition for a mirror: the compacted view as far as {@link CompactionHorizon} allows, and the uncompacted
 * log from there on.
 *
 * <p>Compaction removes a delete immediately and without trace, but the log loses only its oldest ledgers. So no delete
 * is missed as long as the log still has the ledger that was read last.
 */
final class PartitionReader {
    /** A reader that has been behind for longer may have been overtaken by retention. */
    private static final long REVERIFY_AFTER_MILLIS = 60_000;
    /**
     * A broker whose topic has migrated long ago says so at the last ack, or at most this much later.
     */
    private static final long MIGRATION_NOTICE_MILLIS = 500;

    private static final long NEVER = Long.MAX_VALUE;

    final PartitionCheckpoint checkpoint;
    final MessageDecoder decoder;

    private final MirrorConnection connection;
    private final PartitionLog log;
    private final LoadHistory load;

    /** During a rebuild, the partition as it was when its checkpoint was given up. */
    private final @Nullable PartitionCheckpoint replaced;

    private @Nullable OpenConsumer current;
    /** Set until the consumer's first entry shows that the log still has the ledger in which it started. */
    private boolean unverified;

    private boolean drained;
    private long verifiedAt;
    /** When the current consumer first reached the end of the log. */
    private long followingSince = NEVER;

    PartitionReader(
            MirrorConnection connection,
            int partition,
            String name,
            MirrorCheckpoint topic,
            @Nullable PartitionCheckpoint replaced,
            Optional<String> subscriptionName) {
        this.connection = connection;
        this.checkpoint = topic.partitions.get(partition);
        this.decoder = new MessageDecoder(partition);
        this.log = new PartitionLog(connection, name, checkpoint, subscriptionName);
        this.load = topic.load;
        this.replaced = replaced;
    }

    String name() {
        return log.name();
    }

    /** Starts reading if necessary, and fetches the partition's end. */
    void findEnd() throws ExecutionException, InterruptedException {
        drained = false;
        if (current != null) {
            current.fetchEnd();
        } else if (!checkpoint.hasBegun()) {
            beginCompacted();
        } else if (checkpoint.compactedEnd != null) {
            open(true);
        } else {
            openLog();
        }
    }

    private void beginCompacted() throws ExecutionException, InterruptedException {
        PartitionLog.Bounds bounds = log.bounds();
        Position compacted = bounds.last().entry() < 0 ? null : log.findCompactedEntry(bounds);
        checkpoint.isCompacted |= compacted != null;
        Position end = compacted != null ? compacted : bounds.last().entry() < 0 ? endOfEmptyLog() : bounds.start();
        checkpoint.compactedEnd = Collections.max(List.of(end, checkpoint.lastRead));
        checkpoint.chunkedMessages.clear();
        open(true);
    }

    /** Entries that arrive while this is asked are not compacted, so the log's start then serves as its earlier end. */
    private Position endOfEmptyLog() throws ExecutionException, InterruptedException {
        Position end = log.endOfEmptyLog();
        PartitionLog.Bounds after = log.bounds();
        return after.last().entry() < 0 ? end : after.start();
    }

    private void openLog() throws ExecutionException, InterruptedException {
        Position end = open(false).end();
        Position lastRead = checkpoint.lastRead;
        if (end.entry() >= 0) {
            if (lastRead.isAfter(end)) {
                throw outdated(false);
            }
            unverified = true;
            return;
        }
        Position trimmedEnd = log.endOfEmptyLog();
        if (lastRead.isAfter(trimmedEnd)) {
            throw outdated(false);
        }
        if (trimmedEnd.isAfter(lastRead)) {
            // The entries are either lost, or have been written just now.
            current().fetchEnd();
            unverified = current().end().entry() >= 0;
            if (!unverified) {
                onLedgerLost();
            }
        }
    }

    private OpenConsumer open(boolean compacted) throws ExecutionException, InterruptedException {
        closeConsumer();
        Position start = checkpoint.chunkedMessages.startFor(checkpoint.lastRead);
        BrokerConsumer consumer = log.open(compacted, start, connection.queueFor(this));
        OpenConsumer opened = new OpenConsumer(connection, consumer, compacted, start);
        current = opened;
        verifiedAt = connection.now();
        opened.fetchEnd();
        connection.wake();
        return opened;
    }

    private void closeConsumer() {
        if (current != null) {
            var unused = current.consumer.close();
        }
        current = null;
        unverified = false;
        drained = false;
        followingSince = NEVER;
    }

    /** Returns whether the entry is from the current consumer, and not from one that has been closed. */
    boolean expects(EntryQueue.Received entry) {
        return current != null && current.consumer == entry.consumer();
    }

    /** Checks that an entry continues what has been read. Returns false if the entry is to be ignored. */
    boolean admit(ReceivedEntry entry) throws ExecutionException, InterruptedException {
        Position position = entry.position;
        long publishTime = entry.metadata.getPublishTime();
        if (checkpoint.compactedEnd != null) {
            if (position.isAfter(checkpoint.compactedEnd)) {
                leaveCompacted();
                return false;
            }
            checkpoint.isCompacted = true;
        } else if (!continuesLog(position)) {
            onLedgerLost();
            return false;
        }
        if (position.equals(checkpoint.lastRead)
                && checkpoint.publishTime != 0
                && checkpoint.publishTime != publishTime) {
            throw outdated(false);
        }
        checkpoint.hasOldMessage |= replaced != null && replaced.includes(position, publishTime);
        current().onEntry(position, entry.metadata.getNumMessagesInBatch());
        return true;
    }

    private boolean continuesLog(Position position) throws ExecutionException, InterruptedException {
        long lastLedger = checkpoint.lastRead.ledger();
        if (unverified) {
            unverified = false;
            if (position.ledger() != current().start.ledger() && position.ledger() <= lastLedger) {
                // Only the first chunks of an incomplete message are gone.
                throw outdated(false);
            }
            return position.ledger() == current().start.ledger();
        }
        if (position.ledger() > lastLedger && connection.now() - verifiedAt > REVERIFY_AFTER_MILLIS) {
            verifiedAt = connection.now();
            return log.bounds().start().ledger() <= lastLedger;
        }
        return true;
    }

    /** A load goes on, since another might fare no better on this link. It is repeated later. */
    private void onLedgerLost() throws ExecutionException, InterruptedException {
        if (load.complete) {
            throw outdated(true);
        }
        load.mayHaveMissedDelete |= checkpoint.hasReadEntry();
        beginCompacted();
    }

    private void leaveCompacted() throws ExecutionException, InterruptedException {
        Position reached = Objects.requireNonNull(checkpoint.compactedEnd);
        checkpoint.publishTime = reached.equals(checkpoint.lastRead) ? checkpoint.publishTime : 0;
        checkpoint.lastRead = reached;
        checkpoint.compactedEnd = null;
        checkpoint.chunkedMessages.clear();
        openLog();
    }

    /** Follows the decoding of a page. Asks for more entries, and decides whether the end has been reached. */
    void afterPage(int permits) throws ExecutionException, InterruptedException {
        if (current == null) {
            findEnd();
        }
        current().consumer.throwIfLost();
        current().askForMore(permits);
        if (!drained && !hasReadToEnd() && current().hasSkippedEnd()) {
            if (unverified) {
                onNothingDelivered();
                return;
            }
            drained = true;
        }
        drained |= hasReadToEnd();
        if (drained && checkpoint.compactedEnd != null) {
            leaveCompacted();
        } else if (drained) {
            if (followingSince == NEVER) {
                current().awaitAcks();
                followingSince = connection.now();
            }
            verifiedAt = connection.now();
        }
    }

    /** A log that was trimmed entirely after the consumer had been opened may have lost only what has been read. */
    private void onNothingDelivered() throws ExecutionException, InterruptedException {
        if (current().end().entry() < 0) {
            openLog();
        } else if (current().end().equals(checkpoint.lastRead)) {
            unverified = false;
        } else {
            onLedgerLost();
        }
    }

    private boolean hasReadToEnd() {
        Position end = current().end();
        return !unverified
                && (end.entry() < 0
                        || !end.isAfter(checkpoint.lastRead)
                        || checkpoint.lastRead.equals(checkpoint.compactedEnd));
    }

    boolean isAtEnd() {
        return followingSince != NEVER && (drained || hasReadToEnd());
    }

    /**
     * Goes on at the beginning of the partition at its new cluster. Unless the reader was there when the topic
     * migrated, that cluster may have compacted or trimmed a delete since.
     */
    void migrateTo(String serviceUrl) {
        boolean wasFollowing = followingSince < connection.now() - MIGRATION_NOTICE_MILLIS;
        if (!wasFollowing && checkpoint.hasReadEntry()) {
            load.mayHaveMissedDelete = true;
            load.complete = false;
        }
        closeConsumer();
        checkpoint.restartAt(serviceUrl);
    }

    Continuity continuity() {
        return checkpoint.continuitySince(replaced);
    }

    private CheckpointOutdatedException outdated(boolean lostLedger) {
        checkpoint.lostLedger = lostLedger;
        return new CheckpointOutdatedException("the topic no longer has the messages that it stopped at");
    }

    private OpenConsumer current() {
        return Objects.requireNonNull(current);
    }
}
