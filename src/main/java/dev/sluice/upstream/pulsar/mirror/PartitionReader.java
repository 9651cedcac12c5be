package dev.sluice.upstream.pulsar.mirror;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.upstream.CheckpointOutdatedException;
import dev.sluice.upstream.Continuity;
import dev.sluice.upstream.pulsar.client.ReceivedEntry;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.apache.pulsar.client.api.ConsumerCryptoFailureAction;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.MessageId;
import org.apache.pulsar.client.api.MessageIdAdv;
import org.apache.pulsar.client.api.Reader;
import org.apache.pulsar.client.api.ReaderBuilder;
import org.apache.pulsar.client.impl.ConsumerImpl;
import org.apache.pulsar.client.impl.ReaderImpl;
import org.jspecify.annotations.Nullable;

/**
 * Reads one partition for a mirror: the compacted view up to the partition's end at the start of the load, and the
 * uncompacted log from there on.
 *
 * <p>Compaction removes a delete immediately and without trace, but the log loses only its oldest ledgers. So no delete
 * is missed as long as the log still has the ledger that was read last.
 */
final class PartitionReader {
    /** A reader that has been behind for longer may have been overtaken by retention. */
    private static final long REVERIFY_AFTER_MILLIS = 60_000;

    private static final long END_OF_BATCH_IDLE_MILLIS = 200;
    private static final long END_RECHECK_IDLE_MILLIS = 10_000;

    private final PulsarTopicReader topicReader;
    /** During a rebuild, the partition as it was when its checkpoint was given up. It is never opened. */
    @Nullable
    PartitionReader replaced;

    final LogEvidence evidence = new LogEvidence();
    final ChunkedMessages chunkedMessages = new ChunkedMessages();
    private Position lastRead = Position.START;

    /**
     * The publish time of the last message read, or 0 if unknown. Detects another cluster that uses the same ledger
     * ids.
     */
    private long publishTime;

    /** Where reading the compacted view stops. Null before the load starts, and once the log is being read. */
    private @Nullable Position compactedEnd;

    private boolean begun;

    private String partition = "";
    private @Nullable Reader<byte[]> reader;
    private long consumerId;
    private @Nullable FlowControl flowControl;

    /** The last message that the current reader should return, as of the latest request. */
    private Position end = Position.START;

    /**
     * Where the current reader has started, and the last entry that it has received, whether or not that had a message.
     */
    private Position start = Position.START;

    private Position lastEntry = Position.START;

    /** No ledger before this one has been skipped. */
    private long verifiedLedger = -1;

    private boolean unverified;
    private boolean drained;
    private long verifiedAt;
    private long lastMessageAt;

    PartitionReader(PulsarTopicReader topicReader) {
        this.topicReader = topicReader;
    }

    /** Starts reading if necessary, and fetches the partition's end. */
    void findEnd(String name) throws Exception {
        partition = name;
        if (!begun) {
            compactedEnd = endOfLog();
            begun = true;
            open(true, lastRead);
        } else if (reader == null) {
            resume();
        } else {
            fetchEnd();
        }
    }

    private void resume() throws Exception {
        open(compactedEnd != null, lastRead);
        if (compactedEnd != null) {
            return;
        }
        if (end.entry() < 0) {
            int order = endOfLog().compareEntries(lastRead);
            if (order != 0) {
                throw outdated(order > 0);
            }
            open(false, lastRead);
            unverified = end.entry() >= 0;
        } else if (end.compareEntries(lastRead) < 0) {
            throw outdated(false);
        } else {
            unverified = end.compareEntries(lastRead) > 0;
        }
    }

    /** A fully trimmed log has no last message, but a reader at its end still reports that position. */
    private Position endOfLog() throws Exception {
        open(false, null);
        return end.entry() < 0 ? topicReader.lastMarkDeletePosition() : end;
    }

    /** @param from null for a reader that is used only to fetch the end */
    private void open(boolean compacted, @Nullable Position from) throws Exception {
        if (reader != null) {
            topicReader.await(reader.closeAsync());
        }
        start = from == null ? Position.START : chunkedMessages.startFor(from);
        lastEntry = Position.START;
        ReaderBuilder<byte[]> builder = topicReader
                .newReader()
                .topic(partition)
                .readCompacted(compacted)
                // Without keys, the client returns the ciphertext, so it cannot hide a decryption failure.
                .cryptoFailureAction(ConsumerCryptoFailureAction.CONSUME);
        reader = topicReader.await((from == null
                        ? builder.startMessageId(MessageId.latest)
                        : builder.startMessageId(start.startOfEntry()).startMessageIdInclusive())
                .createAsync());
        consumerId = topicReader.takeConsumerId();
        flowControl = new FlowControl(consumer());
        verifiedAt = topicReader.now();
        fetchEnd();
    }

    private void fetchEnd() throws Exception {
        end = Position.of(topicReader.await(reader().getLastMessageIdsAsync()).get(0));
        drained = false;
        lastMessageAt = topicReader.now();
    }

    /** Takes note of an entry that the stock client has been given. It may be for another reader. */
    void onEntry(ReceivedEntry entry) {
        if (entry.consumerId() != consumerId) {
            return;
        }
        if (unverified && entry.ledger() != start.ledger()) {
            throw outdated(entry.ledger() > lastRead.ledger());
        }
        unverified = false;
        lastEntry = Position.of(entry);
        lastMessageAt = topicReader.now();
        Objects.requireNonNull(flowControl).onEntry(entry);
        chunkedMessages.onEntry(entry, topicReader.maxMessageBytes());
    }

    /** Returns the next message of the entries that the stock client has been given, or null if there is none. */
    @Nullable
    Message<byte[]> poll() throws Exception {
        for (Message<byte[]> message = take(); message != null; message = take()) {
            Position position = positionOf(message);
            if (compactedEnd != null && position.compareEntries(compactedEnd) > 0) {
                leaveCompacted();
            } else if (compactedEnd == null
                    && position.ledger() > Math.max(lastRead.ledger(), verifiedLedger)
                    && lastMessageAt - verifiedAt > REVERIFY_AFTER_MILLIS) {
                // Only once, because on a slow link the new reader may take as long to get this message again.
                verifiedLedger = position.ledger();
                resume();
            } else {
                verify(position, message);
                if (position.isAfter(lastRead)) {
                    lastRead = position;
                    chunkedMessages.onRead(position);
                    publishTime = message.getPublishTime();
                    return message;
                }
            }
        }
        checkForEnd();
        Objects.requireNonNull(flowControl).keepGranted(topicReader.permitsPerPartition());
        return null;
    }

    private static Position positionOf(Message<byte[]> message) {
        MessageIdAdv id = (MessageIdAdv) message.getMessageId();
        return id.getBatchIndex() < 0 || id.getBatchIndex() == id.getBatchSize() - 1
                ? Position.of(id).endOfEntry()
                : Position.of(id);
    }

    private void verify(Position position, Message<byte[]> message) {
        boolean another =
                position.compareEntries(lastRead) == 0 && publishTime != 0 && publishTime != message.getPublishTime();
        if (another) {
            throw outdated(false);
        }
        if (replaced != null && replaced.hasRead(position, message.getPublishTime())) {
            evidence.hasOldMessage = true;
        }
    }

    /** The time tells this topic's messages from those of another cluster, whose ledgers have the same numbers. */
    private boolean hasRead(Position position, long time) {
        return !position.isAfter(lastRead) && (publishTime == 0 || time <= publishTime);
    }

    Continuity continuity() {
        return replaced == null ? Continuity.NEW_TOPIC : evidence.continuitySince(replaced.evidence);
    }

    private @Nullable Message<byte[]> take() throws Exception {
        return reader().readNext(0, TimeUnit.MILLISECONDS);
    }

    /** Called when no message is available. Decides whether the end has been reached. */
    private void checkForEnd() throws Exception {
        long idleMillis = topicReader.now() - lastMessageAt;
        if (!drained && idleMillis > END_RECHECK_IDLE_MILLIS) {
            // The last entry may be one that is never delivered, such as a marker. Silence alone does not prove that,
            // so ask the broker.
            fetchEnd();
            drained = topicReader.lastMarkDeletePosition().compareEntries(end) >= 0
                    || (!unverified && lastRead.compareEntries(end) == 0);
            if (drained && unverified) {
                throw outdated(true);
            }
        }
        // Compaction may have removed a batch's last messages, so only a pause shows that the batch is complete.
        boolean whole = lastRead.equals(lastRead.endOfEntry()) || idleMillis > END_OF_BATCH_IDLE_MILLIS;
        drained |= !unverified
                && (end.entry() < 0 || lastEntry.compareEntries(end) >= 0 || (whole && !end.isAfter(lastRead)));
        if (drained) {
            verifiedAt = topicReader.now();
            if (compactedEnd != null) {
                leaveCompacted();
                topicReader.wake();
            }
        }
    }

    private void leaveCompacted() throws Exception {
        Position reached = Objects.requireNonNull(compactedEnd);
        publishTime = reached.compareEntries(lastRead) == 0 ? publishTime : 0;
        lastRead = reached.endOfEntry();
        chunkedMessages.onRead(lastRead);
        compactedEnd = null;
        resume();
    }

    boolean isAtEnd() {
        return compactedEnd == null && !unverified && (drained || lastRead.compareEntries(end) > 0);
    }

    /** The client reconnects by itself, and would silently continue from wherever the log then starts. */
    boolean wasDisconnected() {
        return consumer().getLastDisconnectedTimestamp() > 0;
    }

    private ConsumerImpl<byte[]> consumer() {
        return ((ReaderImpl<byte[]>) reader()).getConsumer();
    }

    void write(ByteWriter out) {
        lastRead.write(out.varint(publishTime).varint(compactedEnd == null ? 0 : 1));
        if (compactedEnd != null) {
            compactedEnd.write(out);
        }
    }

    static PartitionReader read(PulsarTopicReader topicReader, ByteReader in) {
        PartitionReader partitionReader = new PartitionReader(topicReader);
        partitionReader.begun = true;
        partitionReader.publishTime = in.varint();
        boolean loading = in.varint() != 0;
        partitionReader.lastRead = Position.read(in);
        partitionReader.compactedEnd = loading ? Position.read(in) : null;
        return partitionReader;
    }

    private CheckpointOutdatedException outdated(boolean lostLedger) {
        evidence.lostLedger = lostLedger;
        return new CheckpointOutdatedException("the topic no longer has the messages that it stopped at");
    }

    private Reader<byte[]> reader() {
        return Objects.requireNonNull(reader);
    }
}
