package dev.sluice.intake;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Message;
import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.message.internal.Names;
import dev.sluice.store.log.Commit;
import dev.sluice.store.state.ProducerSequenceStore;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import net.jpountz.xxhash.XXHash64;
import net.jpountz.xxhash.XXHashFactory;
import org.jspecify.annotations.Nullable;

/**
 * Checks the sequence ids of one request, and stores the request only once.
 *
 * <p>Ids alone cannot tell a retry from a reinstalled sender that counts from 0 again. So a request is a duplicate only
 * if a hash of its content matches too. Nor can the content tell a retry from the same message of a second producer
 * with the same name. So a request that names its session is a duplicate only of that session's requests.
 */
final class Deduplicator {
    private static final XXHash64 HASH = XXHashFactory.unsafeInstance().hash64();

    private static final long NO_SESSION = 0;

    private final String topic;
    private final PredecessorWaits waits;
    private long sessionHash = NO_SESSION;
    private ProducerSequenceStore.@Nullable Producer producer;
    private long first = Message.UNSET;
    private long last = Message.UNSET;
    private long predecessor = Message.UNSET;
    private long fingerprint;
    private boolean empty = true;
    private @Nullable String client;
    private Consumer<String> checkOwner = owner -> {};

    Deduplicator(String topic, PredecessorWaits waits) {
        this.waits = waits;
        this.topic = topic;
    }

    void inSession(String session, long request) {
        producer = new ProducerSequenceStore.Producer(topic, Names.check("session", session), true);
        first = last = request;
        byte[] name = session.getBytes(StandardCharsets.UTF_8);
        sessionHash = HASH.hash(name, 0, name.length, 0) | 1;
    }

    void claim(String forClient, Consumer<String> check) {
        client = forClient;
        checkOwner = check;
    }

    void after(long sequenceId) {
        predecessor = sequenceId;
    }

    void add(Message message, ByteBuffer encoded) {
        String name = message.getProducerName();
        long id = message.getSequenceId();
        if (empty && name != null) {
            // A named producer's requests are numbered by their sequence ids, also in a session.
            producer = null;
            last = Message.UNSET;
        }
        if (producer != null && producer.isSession()) {
            if (name != null) {
                throw differentProducers();
            }
            empty = false;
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
            throw differentProducers();
        }
        if (name != null) {
            if (id <= last) {
                throw new InvalidMessageException("sequenceId", "must rise, but " + id + " follows " + last);
            }
            last = id;
            digest(encoded);
        }
    }

    private static InvalidMessageException differentProducers() {
        return new InvalidMessageException("producer", "must be the same for all messages of a request");
    }

    private void digest(ByteBuffer encoded) {
        fingerprint = HASH.hash(encoded.array(), encoded.position(), encoded.remaining(), fingerprint);
    }

    /** Returns whether the request was sent in a session, while its predecessor was in flight. */
    boolean isPipelined() {
        return sessionHash != NO_SESSION && predecessor != Message.UNSET;
    }

    /** If the request has overtaken its predecessor, returns when to try it again. */
    @Nullable
    CompletableFuture<?> waitIfEarly(ProducerSequenceStore sequences, Commit commit) {
        if (producer == null) {
            return null;
        }
        boolean isEarly = sequences.stateBeforeSend(commit, producer).sequenceId() < predecessor;
        return isEarly ? waits.whenAdvanced(producer) : null;
    }

    /** Stores the request unless it is a duplicate, and advances the producer's last sequence id in the same commit. */
    AppendResult appendOnce(ProducerSequenceStore sequences, Commit commit, Supplier<AppendResult> append) {
        if (producer == null) {
            return append.get();
        }
        ProducerSequenceStore.SequenceState state = sequences.stateBeforeSend(commit, producer);
        String owner = producer.isSession() ? null : client;
        if (owner != null && state.owner() != null) {
            checkOwner.accept(state.owner());
        }
        long lastStored = state.sequenceId();
        if (first <= lastStored) {
            AppendResult original = sequences.findRecentRequest(commit, producer, this::resultIfRetryOf);
            if (original != null) {
                return original;
            }
            throw new SequenceConflictException(
                    "sequence id " + first + " is not above the mark " + lastStored + " of producer " + producer.name()
                            + ", and this is no retry of a recent request; "
                            + (sessionHash == NO_SESSION
                                    ? "go on above the mark, or reset it"
                                    : "another live producer has the same name, so give each its own"),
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
        sequences.advance(
                commit,
                producer,
                state,
                owner,
                last,
                record.fixed(sessionHash, Long.BYTES).toArray());
        waits.onAdvanced(producer);
        return result;
    }

    private @Nullable AppendResult resultIfRetryOf(byte[] record) {
        ByteReader in = new ByteReader(record);
        if (in.varint() != first || in.varint() != last || in.fixed(Long.BYTES) != fingerprint) {
            return null;
        }
        AppendResult result = AppendResult.readAsDuplicate(in);
        boolean sameSender = sessionHash == NO_SESSION || !in.hasMore() || in.fixed(Long.BYTES) == sessionHash;
        return sameSender ? result : null;
    }
}
