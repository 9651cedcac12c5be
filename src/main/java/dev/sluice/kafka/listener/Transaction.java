package dev.sluice.kafka.listener;

import dev.sluice.intake.Consignment;
import dev.sluice.intake.Intake;
import dev.sluice.message.ByteReader;
import dev.sluice.message.ByteWriter;
import dev.sluice.store.Commit;
import dev.sluice.store.ProducerNotes;
import dev.sluice.store.Stage;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.kafka.common.protocol.Errors;

/** One transactional id as one commit sees it: who holds it, and how far its latest transaction has come. */
final class Transaction {
    /** As a broker's {@code transaction.max.timeout.ms} and {@code transactional.id.expiration.ms}. */
    private static final long MAX_TIMEOUT_MILLIS = TimeUnit.MINUTES.toMillis(15);

    private static final long LIFE_MILLIS = TimeUnit.DAYS.toMillis(7);

    /** The order is part of the format. */
    private enum State {
        UNUSED,
        OPEN,
        COMMITTED,
        ABORTED
    }

    private final Commit commit;
    private final String id;
    private final Producers producers;
    private final long maxBytes;

    private Identity holder = Identity.NONE;

    /** What the holder was called before a timeout or its own request gave it a new epoch, of which it may not know. */
    private Identity formerly = Identity.NONE;

    private State state = State.UNUSED;
    private long timeoutMillis;
    private long deadline;

    private Transaction(Commit commit, String id, Producers producers, long maxBytes) {
        this.commit = commit;
        this.id = id;
        this.producers = producers;
        this.maxBytes = maxBytes;
    }

    /** Reads the id's state, and aborts its transaction if that is overdue. */
    static Transaction current(Commit commit, String id, Producers producers, long maxBytes) {
        Transaction transaction = new Transaction(commit, id, producers, maxBytes);
        transaction.load();
        if (transaction.state == State.OPEN && commit.now().elapsed() >= transaction.deadline) {
            transaction.fence(transaction.holder, State.ABORTED);
        }
        return transaction;
    }

    /** Gives the id to a new producer, which is {@link Identity#NONE}, or a fresh epoch to the one that has it. */
    Identity claim(Identity asking, int newTimeoutMillis) {
        if (newTimeoutMillis <= 0 || newTimeoutMillis > MAX_TIMEOUT_MILLIS) {
            throw new Rejection(Errors.INVALID_TRANSACTION_TIMEOUT, "a transaction may last 15 minutes at most");
        }
        if (asking.isKnown() && asking.equals(formerly)) {
            return holder;
        }
        if (asking.isKnown() && holder.isKnown() && !asking.equals(holder)) {
            throw fenced();
        }
        timeoutMillis = newTimeoutMillis;
        fence(asking, State.UNUSED);
        return holder;
    }

    void open(Identity asking) {
        checkHolder(asking);
        if (state != State.OPEN) {
            deadline = commit.now().elapsed() + timeoutMillis;
            save(State.OPEN);
        }
    }

    void checkOpen(Identity asking) {
        checkHolder(asking);
        if (state != State.OPEN) {
            throw new Rejection(Errors.INVALID_TXN_STATE, "the producer has no open transaction");
        }
    }

    /** Room is found now, for all that the commit will append, so that the commit needs to ask for none. */
    void stage(Consignment messages) {
        Stage stage = new Stage(commit, id);
        byte[] piece = messages.encode();
        // Tiny batches count with their framing, or there could be millions of them.
        long bytes = Math.max(messages.rawBytes(), piece.length);
        if (stage.rawBytes() + bytes > maxBytes) {
            throw new Rejection(
                    Errors.RECORD_LIST_TOO_LARGE,
                    "the transaction is larger than sluice.kafka.max-transaction-size, " + maxBytes + " bytes");
        }
        messages.admit(commit, stage.storedBytes(messages.topic()));
        stage.add(messages.topic(), piece, bytes);
    }

    void commit(Identity asking, Intake intake) {
        if (!new Stage(commit, id).isWhole()) {
            throw new Rejection(Errors.INVALID_TXN_STATE, "part of the transaction was lost to damage on the disk");
        }
        end(asking, State.COMMITTED, piece -> intake.append(commit, intake.restore(piece)));
    }

    void abort(Identity asking) {
        // A producer that learns of its timeout aborts, and can then go on.
        if (state != State.ABORTED || !asking.equals(formerly)) {
            end(asking, State.ABORTED, piece -> {});
        }
    }

    private void end(Identity asking, State outcome, Consumer<byte[]> taker) {
        if (state == outcome && asking.equals(holder)) {
            return;
        }
        checkOpen(asking);
        new Stage(commit, id).drain(taker);
        save(outcome);
    }

    /** Drops what is staged, and starts an epoch in which no earlier request counts. */
    private void fence(Identity successor, State next) {
        new Stage(commit, id).drain(piece -> {});
        formerly = successor;
        holder = holder.isKnown() && holder.epoch() < Short.MAX_VALUE - 1
                ? new Identity(holder.id(), (short) (holder.epoch() + 1))
                : producers.issue(commit);
        save(next);
    }

    private void checkHolder(Identity asking) {
        if (!holder.isKnown() || asking.id() != holder.id()) {
            throw new Rejection(Errors.INVALID_PRODUCER_ID_MAPPING, "the transactional id is not this producer's");
        }
        if (asking.epoch() != holder.epoch()) {
            throw fenced();
        }
    }

    /** Clients of every age take this code for PRODUCER_FENCED, which only the later ones know. */
    private static Rejection fenced() {
        return new Rejection(
                Errors.INVALID_PRODUCER_EPOCH, "the transaction timed out, or another producer has taken its id");
    }

    private void load() {
        ByteReader in = new ProducerNotes(commit).get(name());
        if (in != null) {
            holder = Identity.read(in);
            formerly = Identity.read(in);
            state = State.values()[in.count()];
            timeoutMillis = in.varint();
            deadline = in.varint();
        }
    }

    private void save(State next) {
        state = next;
        ByteWriter out = new ByteWriter();
        holder.write(out);
        formerly.write(out);
        new ProducerNotes(commit)
                .put(name(), out.varint(state.ordinal()).varint(timeoutMillis).varint(deadline), LIFE_MILLIS);
    }

    private ByteWriter name() {
        return new ByteWriter().fixed('T', 1).text(id);
    }
}
