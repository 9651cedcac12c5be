package dev.sluice.pulsar;

import dev.sluice.message.ByteReader;
import dev.sluice.message.ByteWriter;
import dev.sluice.table.Source.Outdated;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.pulsar.client.api.ConsumerCryptoFailureAction;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.MessageId;
import org.apache.pulsar.client.api.MessageIdAdv;
import org.apache.pulsar.client.api.Reader;
import org.apache.pulsar.client.api.ReaderBuilder;
import org.apache.pulsar.client.impl.ConsumerImpl;
import org.apache.pulsar.client.impl.MessageImpl;
import org.apache.pulsar.client.impl.ReaderImpl;
import org.jspecify.annotations.Nullable;

/**
 * A mirror's way through one partition. It reads the compacted view up to where the partition ended when it began, and
 * from there on the log itself. Compaction drops a delete at once and without trace, but the log only loses its oldest
 * ledgers, so for as long as it has the ledger that was read last, nothing is missed.
 */
final class Trail {
    /** A reader that has been behind for longer may have been overtaken by retention. */
    private static final long TRUST_MILLIS = 60_000;

    private static final long LULL_MILLIS = 200;
    private static final long UNSENT_MILLIS = 10_000;

    private final PulsarSource source;
    private Spot place = Spot.START;

    /** Of the message at that place, or 0 if unknown. Another cluster may use the same ledger numbers. */
    private long publishTime;

    /** Where the compacted view ends for this mirror. Null until that is known, and once the log is being read. */
    private @Nullable Spot loadEnd;

    private boolean begun;

    private String partition = "";
    private @Nullable Reader<byte[]> reader;
    private @Nullable CompletableFuture<Message<byte[]>> next;

    /** The last message that the present reader should give, as of when that was asked. */
    private Spot end = Spot.START;

    private boolean unverified;
    private boolean drained;
    private long trustedAt;
    private long heardAt;

    Trail(PulsarSource source) {
        this.source = source;
    }

    /** Starts reading, or else only asks for the partition's end. */
    void findEnd(String name) throws Exception {
        partition = name;
        if (!begun) {
            loadEnd = endOfLog();
            begun = true;
            open(true, place);
        } else if (reader == null) {
            resume();
        } else {
            askForEnd();
        }
    }

    private void resume() throws Exception {
        open(loadEnd != null, place);
        if (loadEnd != null) {
            return;
        }
        if (end.entry() < 0) {
            if (endOfLog().compareEntries(place) != 0) {
                throw gone();
            }
            open(false, place);
            unverified = end.entry() >= 0;
        } else if (end.compareEntries(place) < 0) {
            throw gone();
        } else {
            unverified = end.compareEntries(place) > 0;
        }
    }

    /** A log that was trimmed whole has no last message, but a reader at its end still stands where that was. */
    private Spot endOfLog() throws Exception {
        open(false, null);
        return end.entry() < 0 ? source.lastCursor() : end;
    }

    /** @param from null for a reader that is only asked for the end */
    private void open(boolean compacted, @Nullable Spot from) throws Exception {
        if (reader != null) {
            source.await(reader.closeAsync());
        }
        next = null;
        ReaderBuilder<byte[]> builder = source.newReader()
                .topic(partition)
                .readCompacted(compacted)
                // With no keys of its own the client hands over the ciphertext, and so hides no failure.
                .cryptoFailureAction(ConsumerCryptoFailureAction.CONSUME);
        reader = source.await((from == null
                        ? builder.startMessageId(MessageId.latest)
                        : builder.startMessageId(from.startOfEntry()).startMessageIdInclusive())
                .createAsync());
        trustedAt = source.now();
        askForEnd();
    }

    private void askForEnd() throws Exception {
        end = Spot.of(source.await(reader().getLastMessageIdsAsync()).get(0));
        drained = false;
        heardAt = source.now();
    }

    /** The next message, or null if none has arrived. The source is woken when one does. */
    @Nullable
    Message<byte[]> poll() throws Exception {
        for (Message<byte[]> message = take(); message != null; message = take()) {
            Spot spot = spotOf(message);
            heardAt = source.now();
            if (loadEnd != null && spot.compareEntries(loadEnd) > 0) {
                leaveCompacted();
            } else if (loadEnd == null
                    && !unverified
                    && spot.ledger() != place.ledger()
                    && heardAt - trustedAt > TRUST_MILLIS) {
                resume();
            } else {
                verify(spot, message);
                if (spot.isAfter(place)) {
                    place = spot;
                    publishTime = message.getPublishTime();
                    return message;
                }
            }
        }
        lookForEnd();
        return null;
    }

    private Spot spotOf(Message<byte[]> message) {
        MessageIdAdv id = (MessageIdAdv) message.getMessageId();
        if (Unpacker.isEncrypted(message)) {
            // A sealed batch comes as one message, for which the client gives back one permit of the many that it took.
            consumer()
                    .increaseAvailablePermits(
                            ((MessageImpl<byte[]>) message).getMessageBuilder().getNumMessagesInBatch() - 1);
        }
        return id.getBatchIndex() < 0 || id.getBatchIndex() == id.getBatchSize() - 1
                ? Spot.of(id).endOfEntry()
                : Spot.of(id);
    }

    private void verify(Spot spot, Message<byte[]> message) {
        boolean another =
                spot.compareEntries(place) == 0 && publishTime != 0 && publishTime != message.getPublishTime();
        if (another || (unverified && spot.ledger() != place.ledger())) {
            throw gone();
        }
        unverified = false;
    }

    private @Nullable Message<byte[]> take() throws Exception {
        if (next == null) {
            Message<byte[]> ready = reader().readNext(0, TimeUnit.MILLISECONDS);
            if (ready != null) {
                return ready;
            }
            next = reader().readNextAsync();
            var unused = next.whenComplete((message, error) -> source.wake());
        }
        if (!next.isDone()) {
            return null;
        }
        Message<byte[]> message = next.get();
        next = null;
        return message;
    }

    /** With no message at hand: whether any is still to come before the end. */
    private void lookForEnd() throws Exception {
        long quietMillis = source.now() - heardAt;
        if (!drained && quietMillis > UNSENT_MILLIS) {
            // The last entry may be one that is never sent, such as a marker. Silence alone would not prove that.
            askForEnd();
            drained = source.lastCursor().compareEntries(end) >= 0 || (!unverified && place.compareEntries(end) == 0);
            if (drained && unverified) {
                throw gone();
            }
        }
        // Compaction may have taken the last messages of a batch, so only a lull shows that one is whole.
        boolean whole = place.equals(place.endOfEntry()) || quietMillis > LULL_MILLIS;
        drained |= !unverified && (end.entry() < 0 || (whole && !end.isAfter(place)));
        if (drained) {
            trustedAt = source.now();
            if (loadEnd != null) {
                leaveCompacted();
                source.wake();
            }
        }
    }

    private void leaveCompacted() throws Exception {
        Spot reached = Objects.requireNonNull(loadEnd);
        publishTime = reached.compareEntries(place) == 0 ? publishTime : 0;
        place = reached.endOfEntry();
        loadEnd = null;
        resume();
    }

    boolean isAtEnd() {
        return loadEnd == null && !unverified && (drained || place.compareEntries(end) > 0);
    }

    /** The client reconnects by itself, and would go on wherever the log then starts. */
    boolean wasDisconnected() {
        return consumer().getLastDisconnectedTimestamp() > 0;
    }

    private ConsumerImpl<byte[]> consumer() {
        return ((ReaderImpl<byte[]>) reader()).getConsumer();
    }

    void write(ByteWriter out) {
        place.write(out.varint(publishTime).varint(loadEnd == null ? 0 : 1));
        if (loadEnd != null) {
            loadEnd.write(out);
        }
    }

    static Trail read(PulsarSource source, ByteReader in) {
        Trail trail = new Trail(source);
        trail.begun = true;
        trail.publishTime = in.varint();
        boolean loading = in.varint() != 0;
        trail.place = Spot.read(in);
        trail.loadEnd = loading ? Spot.read(in) : null;
        return trail;
    }

    private static Outdated gone() {
        return new Outdated("the topic no longer has the messages that it stopped at");
    }

    private Reader<byte[]> reader() {
        return Objects.requireNonNull(reader);
    }
}
