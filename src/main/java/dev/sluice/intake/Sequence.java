package dev.sluice.intake;

import dev.sluice.message.ByteReader;
import dev.sluice.message.ByteWriter;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Message;
import dev.sluice.message.Names;
import dev.sluice.store.Commit;
import dev.sluice.store.Marks;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.function.Supplier;
import net.jpountz.xxhash.XXHash64;
import net.jpountz.xxhash.XXHashFactory;
import org.jspecify.annotations.Nullable;

/**
 * A request's place in its producer's sequence, and the rule that stores it once.
 *
 * <p>Ids alone cannot tell a retry from a reinstalled sender that counts from 0 again. So a request is a duplicate
 * only if a hash of its content matches too.
 */
final class Sequence {
    private static final XXHash64 HASH = XXHashFactory.unsafeInstance().hash64();

    private final String topic;
    private Marks.@Nullable Producer producer;
    private long first = Message.UNSET;
    private long last = Message.UNSET;
    private long predecessor = Message.UNSET;
    private long fingerprint;
    private boolean empty = true;

    Sequence(String topic) {
        this.topic = topic;
    }

    void inSession(String session, long request) {
        producer = new Marks.Producer(topic, Names.check("session", session), true);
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
            producer = new Marks.Producer(topic, Names.check("producer", name), false);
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

    /** Stores the request unless it has been stored, and moves the mark in the same commit. */
    Receipt storeOnce(Marks marks, Commit commit, Supplier<Receipt> store) {
        if (producer == null) {
            return store.get();
        }
        long mark = marks.mark(commit, producer).orElse(Message.UNSET);
        if (first <= mark) {
            for (byte[] recent : marks.recent(commit, producer)) {
                ByteReader in = new ByteReader(recent);
                if (in.varint() == first && in.varint() == last && in.fixed(Long.BYTES) == fingerprint) {
                    return Receipt.readAsDuplicate(in);
                }
            }
            throw new SequenceConflict(
                    "sequence id " + first + " is not above the mark " + mark + " of producer " + producer.name()
                            + ", and this is no retry of a recent request; go on above the mark, or reset it",
                    mark);
        }
        if (mark < predecessor) {
            throw new SequenceConflict(
                    "this request follows sequence id " + predecessor + ", which is not stored yet; send that first",
                    mark);
        }
        Receipt receipt = store.get();
        ByteWriter record = new ByteWriter().varint(first).varint(last).fixed(fingerprint, Long.BYTES);
        receipt.write(record);
        marks.raise(commit, producer, last, record.toArray());
        return receipt;
    }
}
