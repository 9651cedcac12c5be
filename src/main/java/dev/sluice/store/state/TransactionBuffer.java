package dev.sluice.store.state;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.store.log.Commit;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.Keys;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** Where one transaction's requests wait, out of sight of lanes, tables and readers, as one commit sees it. */
public final class TransactionBuffer {
    private static final byte[] TOTALS = Keys.of(Keys.KAFKA, "stage");
    private static final byte[] REQUESTS = Keys.of(Keys.KAFKA, "piece");
    private static final byte[] TOPICS = Keys.of(Keys.KAFKA, "topic");

    private final Commit commit;
    private final String transactionalId;
    private int requests;
    private long rawBytes;

    public TransactionBuffer(Commit commit, String transactionalId) {
        this.commit = commit;
        this.transactionalId = transactionalId;
        byte[] totals = commit.writes().get(ColumnFamily.DEFAULT, key(TOTALS).toArray());
        if (totals != null) {
            ByteReader in = new ByteReader(totals);
            requests = in.count();
            rawBytes = in.varint();
        }
    }

    /** The transactions that have anything staged. */
    public static List<String> transactionalIds(Commit commit) {
        List<String> transactions = new ArrayList<>();
        commit.writes()
                .scanPrefix(
                        ColumnFamily.DEFAULT,
                        TOTALS,
                        (key, totals) -> transactions.add(
                                new ByteReader(key, TOTALS.length, key.length - TOTALS.length).text()));
        return transactions;
    }

    /** The size of all that is staged, not compressed. */
    public long rawBytes() {
        return rawBytes;
    }

    /** The space that a commit would take in the topic. */
    public long storedBytes(String topic) {
        byte[] value = commit.writes()
                .get(ColumnFamily.DEFAULT, key(TOPICS).text(topic).toArray());
        return value == null ? 0 : new ByteReader(value).varint();
    }

    public void add(String topic, byte[] request, long requestRawBytes) {
        commit.writes().put(ColumnFamily.DEFAULT, requestKey(requests++), request);
        rawBytes += requestRawBytes;
        put(key(TOPICS).text(topic), new ByteWriter().varint(storedBytes(topic) + request.length));
        put(key(TOTALS), new ByteWriter().varint(requests).varint(rawBytes));
    }

    /** False if the repair of a damaged store has cost a piece. */
    public boolean isComplete() {
        return IntStream.range(0, requests)
                .allMatch(index -> commit.writes().get(ColumnFamily.DEFAULT, requestKey(index)) != null);
    }

    /** Empties the stage, and shows each piece in the order in which they were added. */
    public void drain(Consumer<byte[]> visitor) {
        if (requests == 0) {
            return;
        }
        for (int i = 0; i < requests; i++) {
            byte[] request = commit.writes().get(ColumnFamily.DEFAULT, requestKey(i));
            if (request != null) {
                commit.writes().deleteAndReclaim(ColumnFamily.DEFAULT, requestKey(i), request.length);
                visitor.accept(request);
            }
        }
        List<byte[]> counts = new ArrayList<>(List.of(key(TOTALS).toArray()));
        commit.writes().scanPrefix(ColumnFamily.DEFAULT, key(TOPICS).toArray(), (key, value) -> counts.add(key));
        counts.forEach(key -> commit.writes().deleteAndReclaim(ColumnFamily.DEFAULT, key, 0));
        requests = 0;
        rawBytes = 0;
    }

    private void put(ByteWriter key, ByteWriter value) {
        commit.writes().put(ColumnFamily.DEFAULT, key.toArray(), value.toArray());
    }

    private byte[] requestKey(int index) {
        return key(REQUESTS).fixed(index, Integer.BYTES).toArray();
    }

    /** A transactional id may hold a zero byte, so it goes with its length. */
    private ByteWriter key(byte[] prefix) {
        return new ByteWriter().raw(prefix).text(transactionalId);
    }
}
