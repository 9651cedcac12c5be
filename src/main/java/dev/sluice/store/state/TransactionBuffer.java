package dev.sluice.store.state;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.store.log.Commit;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.Keys;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * The requests of one open Kafka transaction, as one commit sees them. Lanes, tables and readers do not see these
 * requests until the transaction commits.
 */
public final class TransactionBuffer {
    private static final byte[] TOTALS = Keys.of(Keys.KAFKA, "stage");
    private static final byte[] REQUESTS = Keys.of(Keys.KAFKA, "piece");
    private static final byte[] TOPICS = Keys.TRANSACTION_TOPICS;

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

    /** Returns the transactional ids that have buffered requests. */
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

    /** Returns the uncompressed size of the buffered requests. */
    public long rawBytes() {
        return rawBytes;
    }

    /** Returns the space that the buffered requests will take in the topic. */
    public long storedBytes(String topic) {
        byte[] value = commit.writes()
                .get(ColumnFamily.DEFAULT, key(TOPICS).text(topic).toArray());
        return value == null ? 0 : new ByteReader(value).varint();
    }

    public void add(String topic, byte[] request, long requestRawBytes) {
        commit.writes().put(ColumnFamily.DEFAULT, requestKey(requests++), request);
        rawBytes += requestRawBytes;
        commit.addTransactionBytes(topic, request.length);
        put(key(TOPICS).text(topic), new ByteWriter().varint(storedBytes(topic) + request.length));
        put(key(TOTALS), new ByteWriter().varint(requests).varint(rawBytes));
    }

    /** Returns false if a repair of the store has lost one of the requests. */
    public boolean isComplete() {
        return IntStream.range(0, requests)
                .allMatch(index -> commit.writes().get(ColumnFamily.DEFAULT, requestKey(index)) != null);
    }

    /** Empties the buffer, and visits each request in the order in which it was added. */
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
        List<Map.Entry<byte[], byte[]>> topics = new ArrayList<>();
        commit.writes()
                .scanPrefix(
                        ColumnFamily.DEFAULT, key(TOPICS).toArray(), (key, value) -> topics.add(Map.entry(key, value)));
        for (Map.Entry<byte[], byte[]> topic : topics) {
            commit.addTransactionBytes(
                    Keys.topicOfTransaction(topic.getKey()), -new ByteReader(topic.getValue()).varint());
            commit.writes().deleteAndReclaim(ColumnFamily.DEFAULT, topic.getKey(), 0);
        }
        commit.writes().deleteAndReclaim(ColumnFamily.DEFAULT, key(TOTALS).toArray(), 0);
        requests = 0;
        rawBytes = 0;
    }

    private void put(ByteWriter key, ByteWriter value) {
        commit.writes().put(ColumnFamily.DEFAULT, key.toArray(), value.toArray());
    }

    private byte[] requestKey(int index) {
        return key(REQUESTS).fixed(index, Integer.BYTES).toArray();
    }

    /** A transactional id may contain a zero byte, so it is prefixed with its length and not terminated. */
    private ByteWriter key(byte[] prefix) {
        return new ByteWriter().raw(prefix).text(transactionalId);
    }
}
