package dev.sluice.server.kafka.state;

import dev.sluice.intake.AppendRequest;
import dev.sluice.intake.Intake;
import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.server.kafka.protocol.ApiErrorException;
import dev.sluice.store.log.Commit;
import dev.sluice.store.state.KafkaProducerStateStore;
import dev.sluice.store.state.TransactionBuffer;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.kafka.common.protocol.Errors;

/** The state of one transactional id within one commit: the producer that owns the id, and its latest transaction. */
final class Transaction {
    /** The default of a broker's {@code transaction.max.timeout.ms}. */
    private static final long MAX_TIMEOUT_MILLIS = TimeUnit.MINUTES.toMillis(15);

    /** The default of a broker's {@code transactional.id.expiration.ms}. */
    private static final long EXPIRATION_MILLIS = TimeUnit.DAYS.toMillis(7);

    /** The order of the constants is part of the store's format. */
    private enum State {
        EMPTY,
        ONGOING,
        COMMITTED,
        ABORTED
    }

    private final Commit commit;
    private final String id;
    private final ProducerStateManager producerStates;
    private final long maxBytes;

    private ProducerIdAndEpoch producer = ProducerIdAndEpoch.NONE;

    /**
     * The producer's id and epoch before a timeout or its own request bumped the epoch. The producer may not know of
     * the bump yet.
     */
    private ProducerIdAndEpoch previousProducer = ProducerIdAndEpoch.NONE;

    private State state = State.EMPTY;
    private long timeoutMillis;
    private long deadlineMillis;

    private Transaction(Commit commit, String id, ProducerStateManager producerStates, long maxBytes) {
        this.commit = commit;
        this.id = id;
        this.producerStates = producerStates;
        this.maxBytes = maxBytes;
    }

    /** Loads the id's state, and aborts its transaction if that has timed out. */
    static Transaction current(Commit commit, String id, ProducerStateManager producerStates, long maxBytes) {
        Transaction transaction = new Transaction(commit, id, producerStates, maxBytes);
        transaction.load();
        if (transaction.state == State.ONGOING && commit.now().elapsed() >= transaction.deadlineMillis) {
            transaction.fence(transaction.producer, State.ABORTED);
        }
        return transaction;
    }

    /**
     * Assigns the transactional id to a new producer, which passes {@link ProducerIdAndEpoch#NONE}, or bumps the epoch
     * of its current producer.
     */
    ProducerIdAndEpoch initProducer(ProducerIdAndEpoch requester, int newTimeoutMillis) {
        if (newTimeoutMillis <= 0 || newTimeoutMillis > MAX_TIMEOUT_MILLIS) {
            throw new ApiErrorException(
                    Errors.INVALID_TRANSACTION_TIMEOUT, "a transaction may last 15 minutes at most");
        }
        if (requester.isValid() && requester.equals(previousProducer)) {
            return producer;
        }
        if (requester.isValid() && producer.isValid() && !requester.equals(producer)) {
            throw fenced();
        }
        timeoutMillis = newTimeoutMillis;
        fence(requester, State.EMPTY);
        return producer;
    }

    boolean hasProducer() {
        return producer.isValid();
    }

    /** Returns the uncompressed size of the open transaction's messages. */
    long bufferedBytes() {
        return new TransactionBuffer(commit, id).rawBytes();
    }

    void begin(ProducerIdAndEpoch requester) {
        checkProducer(requester);
        if (state != State.ONGOING) {
            deadlineMillis = commit.now().elapsed() + timeoutMillis;
            save(State.ONGOING);
        }
    }

    void checkOngoing(ProducerIdAndEpoch requester) {
        checkProducer(requester);
        if (state != State.ONGOING) {
            throw new ApiErrorException(Errors.INVALID_TXN_STATE, "the producer has no open transaction");
        }
    }

    /**
     * Checks the limits now, so that the transaction's commit cannot fail for lack of room. From here on the messages
     * count towards their topic's size. The spare room is for the copy that the commit makes.
     */
    void buffer(AppendRequest messages, Intake intake) {
        TransactionBuffer buffer = new TransactionBuffer(commit, id);
        byte[] encoded = messages.encode();
        // A tiny batch counts with its framing, or a transaction could have millions of batches.
        long bytes = Math.max(messages.rawBytes(), encoded.length);
        if (buffer.rawBytes() + bytes > maxBytes) {
            throw new ApiErrorException(
                    Errors.RECORD_LIST_TOO_LARGE,
                    "the transaction is larger than sluice.kafka.max-transaction-size, " + maxBytes + " bytes");
        }
        intake.admit(commit, messages, buffer.storedBytes(messages.topic()));
        buffer.add(messages.topic(), encoded, bytes);
    }

    void commit(ProducerIdAndEpoch requester, Intake intake) {
        if (!new TransactionBuffer(commit, id).isComplete()) {
            throw new ApiErrorException(
                    Errors.INVALID_TXN_STATE, "part of the transaction was lost to damage on the disk");
        }
        end(requester, State.COMMITTED, encoded -> intake.append(commit, intake.decode(commit, encoded)));
    }

    void abort(ProducerIdAndEpoch requester) {
        // A producer that learns of its timeout aborts with its old epoch. That must succeed, so that the producer can
        // continue.
        if (state != State.ABORTED || !requester.equals(previousProducer)) {
            end(requester, State.ABORTED, encoded -> {});
        }
    }

    private void end(ProducerIdAndEpoch requester, State outcome, Consumer<byte[]> onBuffered) {
        if (state == outcome && requester.equals(producer)) {
            return;
        }
        checkOngoing(requester);
        new TransactionBuffer(commit, id).drain(onBuffered);
        save(outcome);
    }

    /** Discards the buffered records, and bumps the epoch, so that all earlier requests are fenced. */
    private void fence(ProducerIdAndEpoch previous, State next) {
        new TransactionBuffer(commit, id).drain(encoded -> {});
        previousProducer = previous;
        producer = producer.isValid() && producer.epoch() < Short.MAX_VALUE - 1
                ? new ProducerIdAndEpoch(producer.id(), (short) (producer.epoch() + 1))
                : producerStates.generateProducerId(commit);
        save(next);
    }

    private void checkProducer(ProducerIdAndEpoch requester) {
        if (!producer.isValid() || requester.id() != producer.id()) {
            throw new ApiErrorException(
                    Errors.INVALID_PRODUCER_ID_MAPPING, "the transactional id is not this producer's");
        }
        if (requester.epoch() != producer.epoch()) {
            throw fenced();
        }
    }

    /** All clients treat this code as PRODUCER_FENCED, which only newer clients know. */
    private static ApiErrorException fenced() {
        return new ApiErrorException(
                Errors.INVALID_PRODUCER_EPOCH, "the transaction timed out, or another producer has taken its id");
    }

    private void load() {
        ByteReader in = new KafkaProducerStateStore(commit).get(key());
        if (in != null) {
            producer = ProducerIdAndEpoch.read(in);
            previousProducer = ProducerIdAndEpoch.read(in);
            state = State.values()[in.count()];
            timeoutMillis = in.varint();
            deadlineMillis = in.varint();
        }
    }

    private void save(State next) {
        state = next;
        ByteWriter out = new ByteWriter();
        producer.write(out);
        previousProducer.write(out);
        new KafkaProducerStateStore(commit)
                .put(
                        key(),
                        out.varint(state.ordinal()).varint(timeoutMillis).varint(deadlineMillis),
                        EXPIRATION_MILLIS);
    }

    private ByteWriter key() {
        return new ByteWriter().fixed('T', 1).text(id);
    }
}
