package dev.sluice.upstream.kafka.produce;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The durable state of exactly-once delivery to one cluster. The caller syncs {@link #encode} after a change.
 *
 * <p>Before a transaction commits, the cursors that it would move are synced here under a transaction number, and the
 * transaction commits that number as a consumer offset. If the link or the process fails before the outcome is known,
 * fencing the transactional id ends the transaction, and the offset shows whether it committed. One offset thus covers
 * any number of topics.
 *
 * <p>Transactional ids contain a random id that is drawn at each start and at each reload of the cluster. So no two
 * agents share one, even if they are clones, and a new journal repeats no number that an id has committed. Any offset
 * other than the recorded number proves nothing, and the messages are then sent again.
 */
final class TransactionJournal {
    static final String STATE_NAME = "transactions";

    /** A transactional id, and its last transaction, whose outcome may be unknown. */
    static final class TransactionalId {
        final String name;
        private boolean abandoned;
        private boolean used;
        private long transactionNumber;
        private Map<String, Long> pendingEnds = Map.of();

        private TransactionalId(String name) {
            this.name = name;
        }
    }

    private final String prefix;
    private final long repairStamp;
    private final ToLongFunction<String> cursors;
    private final List<TransactionalId> ids = new ArrayList<>();

    /** For each topic, the position before which all messages are committed. Kept until the cursor reaches it. */
    private final Map<String, Long> committed = new HashMap<>();

    private long lastNumber;

    /**
     * Reads the saved state.
     *
     * @param prefix the start of this journal's transactional ids
     * @param repairStamp positions that were saved under another stamp may now belong to other messages
     * @param cursors returns the synced cursor of a local topic
     */
    TransactionJournal(byte @Nullable [] state, String prefix, long repairStamp, ToLongFunction<String> cursors) {
        this.prefix = prefix;
        this.repairStamp = repairStamp;
        this.cursors = cursors;
        // After a repair the same run uses the same ids again, and must not repeat a number that they have committed.
        this.lastNumber = repairStamp >>> 2;
        if (state == null) {
            return;
        }
        ByteReader in = new ByteReader(state);
        boolean repaired = in.fixed(Long.BYTES) != repairStamp;
        committed.putAll(readPositions(in));
        ids.addAll(in.list(() -> {
            TransactionalId id = new TransactionalId(in.text());
            id.transactionNumber = in.varint();
            id.pendingEnds = readPositions(in);
            id.used = true;
            id.abandoned = true;
            return id;
        }));
        if (repaired) {

            committed.clear();
            ids.forEach(id -> id.pendingEnds = Map.of());
        }
    }

    /** Reuses resolved ids, so that a flapping link does not leave many ids on the broker. */
    TransactionalId allocateId() {
        TransactionalId id = new TransactionalId(IntStream.iterate(0, slot -> slot + 1)
                .mapToObj(slot -> prefix + slot)
                .filter(name -> ids.stream().noneMatch(other -> other.name.equals(name)))
                .findFirst()
                .orElseThrow());
        ids.add(id);
        return id;
    }

    /** Records the id before its first transaction, so that a later run can abort one that was left open. */
    void register(TransactionalId id) {
        id.used = true;
    }

    /** Gives up the id that is in use. If it has begun a transaction, it must be fenced. */
    void abandonAll() {
        ids.removeIf(id -> !id.used);
        ids.forEach(id -> id.abandoned = true);
    }

    List<TransactionalId> abandoned() {
        return ids.stream().filter(id -> id.abandoned).toList();
    }

    /** Returns whether the topic must wait until the outcome of the id's last transaction is known. */
    boolean isInDoubt(TransactionalId id, String topic) {
        Long end = id.pendingEnds.get(topic);
        return end != null && cursors.applyAsLong(topic) < end;
    }

    boolean isInDoubt(TransactionalId id) {
        return id.pendingEnds.keySet().stream().anyMatch(topic -> isInDoubt(id, topic));
    }

    /** Releases a fenced id, given the number of its last transaction that the broker committed. */
    void resolve(TransactionalId id, long committedNumber) {
        ids.remove(id);
        if (committedNumber == id.transactionNumber) {
            confirmCommit(id);
        }
    }

    long committedBefore(String topic) {
        return committed.getOrDefault(topic, 0L);
    }

    long nextTransactionNumber() {
        return ++lastNumber;
    }

    /** Records the positions that a transaction is about to commit. */
    void prepareCommit(TransactionalId id, long number, Map<String, Long> ends) {
        id.transactionNumber = number;
        id.pendingEnds = Map.copyOf(ends);
    }

    void confirmCommit(TransactionalId id) {
        id.pendingEnds.forEach((topic, end) -> committed.merge(topic, end, Math::max));
        id.pendingEnds = Map.of();
    }

    byte[] encode() {
        committed.entrySet().removeIf(topic -> cursors.applyAsLong(topic.getKey()) >= topic.getValue());
        ByteWriter out = new ByteWriter().fixed(repairStamp, Long.BYTES);
        writePositions(committed, out);
        out.list(
                ids.stream().filter(id -> id.used).toList(),
                id -> writePositions(id.pendingEnds, out.text(id.name).varint(id.transactionNumber)));
        return out.toArray();
    }

    private static void writePositions(Map<String, Long> positions, ByteWriter out) {
        out.list(positions.entrySet(), topic -> out.text(topic.getKey()).varint(topic.getValue()));
    }

    private static Map<String, Long> readPositions(ByteReader in) {
        Map<String, Long> positions = new HashMap<>();
        in.list(() -> Map.entry(in.text(), in.varint()))
                .forEach(topic -> positions.put(topic.getKey(), topic.getValue()));
        return positions;
    }
}
