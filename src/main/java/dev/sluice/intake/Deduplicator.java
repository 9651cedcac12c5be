package dev.sluice.intake;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Message;
import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.message.internal.Names;
import dev.sluice.store.log.Commit;
import dev.sluice.store.state.ProducerSequenceStore;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.function.Supplier;
import net.jpountz.xxhash.XXHash64;
import net.jpountz.xxhash.XXHashFactory;
import org.jspecify.annotations.Nullable;

/**
 * Checks the sequence ids of one request, and stores the request only once.
 *
 * <p>Ids alone cannot tell a retry from a reinstalled sender that counts from 0 again. So a request is a duplicate only
 * if a hash of its content matches too.
 */
final class Deduplicator {
    private static final XXHash64 HASH = XXHashFactory.unsafeInstance().hash64();

    private final String topic;
    private ProducerSequenceStore.@Nullable Producer producer;
    private long first = Message.UNSET;
    private long last = Message.UNSET;
    private long predecessor = Message.UNSET;
    private long fingerprint;
    private boolean empty = true;

    Deduplicator(String topic) {
        this.topic = topic;
    }

    void inSession(String session, long request) {
        producer = new ProducerSequenceStore.Producer(topic, Names.check("session", session), true);
        first = last = request;
    }

    void after(long sequenceId) {
        predecessor = sequenceId;
    }

    void add(Message message, ByteBuffer encoded) {
        String name = message.getProducerName();
        long id = message.getSequenceId();
        if (producer != null && producer.isSession()) {
            if (name != null) {
                throw new InvalidMessageException("producer", "cannot be given in a session");
            }
            digest(encoded);
            return;
        }
        if ((name == null) != (id == Message.UNSET)) {
            throw new InvalidMessageException(
                    name == null ? "producer" : "sequenceId", "is missing; producer and sequenceId go together");
        }
        if (empty && name != null) {
            producer = new ProducerSequenceStore.Producer(topic, Names.check("producer", name), false);
            first = id;
        }
        empty = false;
        if (!Objects.equals(name, producer == null ? null : producer.name())) {
            throw new InvalidMessageException("producer", "must be the same for all messages of a request");
        }
        if (name != null) {
            if (id <= last) {
                throw new InvalidMessageException("sequenceId", "must rise, but " + id + " follows " + last);
            }
            last = id;
            digest(encoded);
        }
    }

    private void digest(ByteBuffer encoded) {
        fingerprint = HASH.hash(encoded.array(), encoded.position(), encoded.remaining(), fingerprint);
    }

    /** Stores the request unless it is a duplicate, and advances the producer's last sequence id in the same commit. */
    AppendResult appendOnce(ProducerSequenceStore sequences, Commit commit, Supplier<AppendResult> append) {
        if (producer == null) {
            return append.get();
        }
        long lastStored = sequences.lastSequenceId(commit, producer).orElse(Message.UNSET);
        if (first <= lastStored) {
            for (byte[] recent : sequences.recentRequests(commit, producer)) {
                ByteReader in = new ByteReader(recent);
                if (in.varint() == first && in.varint() == last && in.fixed(Long.BYTES) == fingerprint) {
                    return AppendResult.readAsDuplicate(in);
                }
            }
            throw new SequenceConflictException(
                    "sequence id " + first + " is not above the mark " + lastStored + " of producer " + producer.name()
                            + ", and this is no retry of a recent request; go on above the mark, or reset it",
                    lastStored);
        }
        if (lastStored < predecessor) {
            throw new SequenceConflictException(
                    "this request follows sequence id " + predecessor + ", which is not stored yet; send that first",
                    lastStored);
        }
        AppendResult result = append.get();
        ByteWriter record = new ByteWriter().varint(first).varint(last).fixed(fingerprint, Long.BYTES);
        result.write(record);
        sequences.advance(commit, producer, last, record.toArray());
        return result;
    }
}
