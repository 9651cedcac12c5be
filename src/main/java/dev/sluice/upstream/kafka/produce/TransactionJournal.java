package dev.sluice.upstream.kafka.produce;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.kafka.client.KafkaClientConfig;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * The durable state of exactly-once delivery to one cluster, shared by the cluster's sessions.
 *
 * <p>Before a transaction commits, the cursors that it would move are synced here under a transaction number, and the
 * transaction commits that number as a consumer offset. If the link or the process fails before the outcome is known,
 * fencing the transactional id ends the transaction, and the offset shows whether it committed. One offset thus covers
 * any number of topics.
 *
 * <p>Transactional ids contain the run id, so no two agents share one, even if they are clones. Any offset other than
 * the recorded number proves nothing, and the messages are then sent again.
 */
final class TransactionJournal {
    private static final String STATE_NAME = "transactions";

    /** A transactional id, and its last transaction, whose outcome may be unknown. */
    static final class TransactionalId {
        final String name;
        volatile boolean abandoned;
        private boolean used;
        private long transactionNumber;
        private Map<String, Long> pendingEnds = Map.of();

        private TransactionalId(String name) {
            this.name = name;
        }
    }

    private final ClusterContext context;
    private final List<TransactionalId> transactionalIds = new ArrayList<>();
    /**
     * For each topic, the position before which all messages are committed upstream. Kept until the local cursor
     * reaches it.
     */
    private final Map<String, Long> committed = new HashMap<>();

    private long lastNumber;

    TransactionJournal(ClusterContext context) {
        this.context = context;
        byte[] state = context.connectorState(STATE_NAME);
        if (state != null) {
            ByteReader in = new ByteReader(state);
            boolean repaired = in.fixed(Long.BYTES) != context.repairStamp();
            committed.putAll(readPositions(in));
            transactionalIds.addAll(in.list(() -> {
                TransactionalId transactionalId = new TransactionalId(in.text());
                transactionalId.transactionNumber = in.varint();
                transactionalId.pendingEnds = readPositions(in);
                transactionalId.used = true;
                transactionalId.abandoned = true;
                return transactionalId;
            }));
            if (repaired) {
                committed.clear();
                transactionalIds.forEach(transactionalId -> transactionalId.pendingEnds = Map.of());
            }
        }
    }

    /** Reuses resolved ids, so that a flapping link does not leave many ids on the broker. */
    synchronized TransactionalId allocateId() {
        transactionalIds.removeIf(transactionalId -> transactionalId.abandoned && !transactionalId.used);
        String prefix = KafkaClientConfig.transactionalIdPrefix(context.agentName())
                + HexFormat.of().toHexDigits(context.runId()) + "-";
        TransactionalId transactionalId = new TransactionalId(IntStream.iterate(0, slot -> slot + 1)
                .mapToObj(slot -> prefix + slot)
                .filter(id -> transactionalIds.stream().noneMatch(other -> other.name.equals(id)))
                .findFirst()
                .orElseThrow());
        transactionalIds.add(transactionalId);
        return transactionalId;
    }

    /** Records the id before its first transaction, so that a later run can abort one that was left open. */
    synchronized void register(TransactionalId transactionalId) {
        checkLive(transactionalId);
        transactionalId.used = true;
        save();
    }

    /** Returns the ids of closed sessions, which must be fenced. */
    synchronized List<TransactionalId> abandoned() {
        return transactionalIds.stream()
                .filter(transactionalId -> transactionalId.abandoned && transactionalId.used)
                .toList();
    }

    /** Returns the topics that must wait until the outcome of the id's last transaction is known. */
    synchronized Set<String> inDoubt(TransactionalId transactionalId) {
        return transactionalId.pendingEnds.entrySet().stream()
                .filter(topic -> context.cursor(topic.getKey()) < topic.getValue())
                .map(Map.Entry::getKey)
                .collect(Collectors.toSet());
    }

    /** Releases a fenced id, given the number of its last transaction that the broker committed. */
    synchronized void resolve(TransactionalId transactionalId, long committedNumber) {
        if (transactionalIds.remove(transactionalId)) {
            if (committedNumber == transactionalId.transactionNumber) {
                confirmCommit(transactionalId);
            }
            save();
        }
    }

    synchronized long committedBefore(String topic) {
        return committed.getOrDefault(topic, 0L);
    }

    /** Syncs the positions that a transaction is about to commit, and returns the transaction's number. */
    synchronized long prepareCommit(TransactionalId transactionalId, Map<String, Long> ends) {
        checkLive(transactionalId);
        transactionalId.transactionNumber = ++lastNumber;
        transactionalId.pendingEnds = Map.copyOf(ends);
        save();
        return transactionalId.transactionNumber;
    }

    synchronized void confirmCommit(TransactionalId transactionalId) {
        transactionalId.pendingEnds.forEach((topic, end) -> committed.merge(topic, end, Math::max));
        transactionalId.pendingEnds = Map.of();
    }

    private static void checkLive(TransactionalId transactionalId) {
        if (transactionalId.abandoned) {
            throw new UpstreamException(UpstreamException.Scope.LINK, "the connection was closed");
        }
    }

    private void save() {
        committed.entrySet().removeIf(topic -> context.cursor(topic.getKey()) >= topic.getValue());
        ByteWriter out = new ByteWriter().fixed(context.repairStamp(), Long.BYTES);
        writePositions(committed, out);
        out.list(
                transactionalIds.stream()
                        .filter(transactionalId -> transactionalId.used)
                        .toList(),
                transactionalId -> writePositions(
                        transactionalId.pendingEnds,
                        out.text(transactionalId.name).varint(transactionalId.transactionNumber)));
        context.saveConnectorState(STATE_NAME, out.toArray()).join();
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
