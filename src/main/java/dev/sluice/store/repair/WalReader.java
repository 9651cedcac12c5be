package dev.sluice.store.repair;

import dev.sluice.message.internal.ByteWriter;
import dev.sluice.store.disk.DiskFiles;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Consumer;
import java.util.function.ObjLongConsumer;
import java.util.stream.IntStream;

/**
 * Reads a write-ahead log or a manifest once. RocksDB's own reader mistakes a damaged length near the end for a write
 * that a power cut left unfinished, and silently drops everything after it.
 *
 * <p>The file consists of 32 KiB blocks. A record consists of one or more fragments, none of which crosses a block. A
 * fragment has a checksum (4 bytes), a length (2), a type (1), and its content.
 */
public final class WalReader {
    private static final int BLOCK_BYTES = 32 << 10;
    private static final int HEADER_BYTES = 7;
    private static final int FULL = 1;
    private static final int FIRST = 2;
    private static final int LAST = 4;

    public enum State {
        INTACT,
        /** The file ends in a write that was never finished, and therefore never acknowledged. */
        UNFINISHED,
        LAST_RECORD_DAMAGED,
        DAMAGED;

        public boolean isDamage() {
            return compareTo(UNFINISHED) > 0;
        }
    }

    private final ObjLongConsumer<ByteBuffer> visitor;
    private final int keptBytes;
    private final ByteWriter record;
    private State state = State.INTACT;
    private long intactBytes;
    private long recordBytes;
    private long largestRecordBytes;
    /** The offset of the record that is being assembled from fragments, or -1. */
    private long recordStart = -1;

    /**
     * Visits the start of each readable record with its offset. A record is as large as a commit, so only this much of
     * it is kept. The visitor must not keep the buffer.
     */
    WalReader(Path file, int keptBytes, ObjLongConsumer<ByteBuffer> visitor) throws IOException {
        this.visitor = visitor;
        this.keptBytes = keptBytes;
        this.record = new ByteWriter(keptBytes);
        long size = Files.size(file);
        for (long offset = 0; offset < size; offset += BLOCK_BYTES) {
            readBlock(DiskFiles.read(file, offset, BLOCK_BYTES), offset);
        }
        if (intactBytes < size) {
            escalate(State.UNFINISHED);
        }
    }

    /** Checks a file, and keeps none of its content. */
    public static WalReader check(Path file) throws IOException {
        return new WalReader(file, 0, (record, offset) -> {});
    }

    /** Visits the mutations in each readable record of a write-ahead log. */
    static State forEachMutation(Path log, Consumer<Mutation> visitor) throws IOException {
        int recordBytes = Math.toIntExact(check(log).largestRecordBytes);
        return new WalReader(log, recordBytes, (record, offset) -> Mutation.parseAll(record, visitor)).state();
    }

    public State state() {
        return state;
    }

    /** Returns the size of the intact records before the first damage. */
    long intactBytes() {
        return intactBytes;
    }

    private void readBlock(ByteBuffer block, long offset) {
        for (int at = 0; at + HEADER_BYTES <= block.limit(); ) {
            int length = Short.toUnsignedInt(block.getShort(at + 4));
            if (isFragment(block, at, length)) {
                addFragment(block, at, length, offset + at);
                at += HEADER_BYTES + length;
            } else {
                if (state == State.INTACT) {
                    escalate(isUnfinished(block, at, length) ? State.UNFINISHED : State.LAST_RECORD_DAMAGED);
                }
                recordStart = -1;
                at++;
            }
        }
    }

    private static boolean isFragment(ByteBuffer block, int at, int length) {
        int type = block.get(at + 6);
        return type >= FULL
                && type <= LAST
                && at + HEADER_BYTES + length <= block.limit()
                && block.getInt(at) == DiskFiles.checksum(block, at + 6, length + 1);
    }

    private static boolean isUnfinished(ByteBuffer block, int at, int length) {
        int left = block.limit() - at - HEADER_BYTES;
        boolean cutShort = length > left && at + HEADER_BYTES + length <= BLOCK_BYTES && !isFragment(block, at, left);
        return cutShort || IntStream.range(at, block.limit()).allMatch(i -> block.get(i) == 0);
    }

    private void addFragment(ByteBuffer block, int at, int length, long offset) {
        int type = block.get(at + 6);
        boolean begins = type == FULL || type == FIRST;
        if (state != State.INTACT || begins == (recordStart >= 0)) {
            escalate(begins ? State.DAMAGED : State.LAST_RECORD_DAMAGED);
        }
        if (begins) {
            recordStart = offset;
            recordBytes = 0;
            record.truncate(0);
        }
        recordBytes += length;
        record.raw(block.array(), at + HEADER_BYTES, Math.min(length, keptBytes - record.size()));
        if (recordStart >= 0 && (type == FULL || type == LAST)) {
            largestRecordBytes = Math.max(largestRecordBytes, recordBytes);
            visitor.accept(
                    ByteBuffer.wrap(record.array(), 0, record.size()).order(ByteOrder.LITTLE_ENDIAN), recordStart);
            recordStart = -1;
            intactBytes = state == State.INTACT ? offset + HEADER_BYTES + length : intactBytes;
        }
    }

    private void escalate(State other) {
        state = other.compareTo(state) > 0 ? other : state;
    }
}
