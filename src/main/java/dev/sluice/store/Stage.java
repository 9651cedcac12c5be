package dev.sluice.store;

import dev.sluice.message.ByteReader;
import dev.sluice.message.ByteWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** Where one transaction's requests wait, out of sight of lanes, tables and readers, as one commit sees it. */
public final class Stage {
    private static final byte[] HEADS = Keys.of(Keys.KAFKA, "stage");
    private static final byte[] PIECES = Keys.of(Keys.KAFKA, "piece");
    private static final byte[] TOPICS = Keys.of(Keys.KAFKA, "topic");

    private final Commit commit;
    private final String transaction;
    private int pieces;
    private long rawBytes;

    public Stage(Commit commit, String transaction) {
        this.commit = commit;
        this.transaction = transaction;
        byte[] head = commit.writes.get(Family.DEFAULT, key(HEADS).toArray());
        if (head != null) {
            ByteReader in = new ByteReader(head);
            pieces = in.count();
            rawBytes = in.varint();
        }
    }

    /** The transactions that have anything staged. */
    public static List<String> inUse(Commit commit) {
        List<String> transactions = new ArrayList<>();
        commit.writes.scanPrefix(
                Family.DEFAULT,
                HEADS,
                (key, head) -> transactions.add(new ByteReader(key, HEADS.length, key.length - HEADS.length).text()));
        return transactions;
    }

    /** The size of all that is staged, not compressed. */
    public long rawBytes() {
        return rawBytes;
    }

    /** The space that a commit would take in the topic. */
    public long storedBytes(String topic) {
        byte[] value = commit.writes.get(Family.DEFAULT, key(TOPICS).text(topic).toArray());
        return value == null ? 0 : new ByteReader(value).varint();
    }

    public void add(String topic, byte[] piece, long pieceRawBytes) {
        commit.writes.put(Family.DEFAULT, pieceKey(pieces++), piece);
        rawBytes += pieceRawBytes;
        put(key(TOPICS).text(topic), new ByteWriter().varint(storedBytes(topic) + piece.length));
        put(key(HEADS), new ByteWriter().varint(pieces).varint(rawBytes));
    }

    /** False if the repair of a damaged store has cost a piece. */
    public boolean isWhole() {
        return IntStream.range(0, pieces).allMatch(index -> commit.writes.get(Family.DEFAULT, pieceKey(index)) != null);
    }

    /** Empties the stage, and shows each piece in the order in which they were added. */
    public void drain(Consumer<byte[]> taker) {
        if (pieces == 0) {
            return;
        }
        for (int i = 0; i < pieces; i++) {
            byte[] piece = commit.writes.get(Family.DEFAULT, pieceKey(i));
            if (piece != null) {
                commit.delete(Family.DEFAULT, pieceKey(i), piece.length);
                taker.accept(piece);
            }
        }
        List<byte[]> counts = new ArrayList<>(List.of(key(HEADS).toArray()));
        commit.writes.scanPrefix(Family.DEFAULT, key(TOPICS).toArray(), (key, value) -> counts.add(key));
        counts.forEach(key -> commit.delete(Family.DEFAULT, key, 0));
        pieces = 0;
        rawBytes = 0;
    }

    private void put(ByteWriter key, ByteWriter value) {
        commit.writes.put(Family.DEFAULT, key.toArray(), value.toArray());
    }

    private byte[] pieceKey(int index) {
        return key(PIECES).fixed(index, Integer.BYTES).toArray();
    }

    /** A transactional id may hold a zero byte, so it goes with its length. */
    private ByteWriter key(byte[] prefix) {
        return new ByteWriter().raw(prefix).text(transaction);
    }
}
