package dev.sluice.store.rocks;

import dev.sluice.runtime.Heap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;

/**
 * Lets one thread at a time read while memory is tight. The size of a value is known only after RocksDB has copied it
 * twice, and the memory's headroom covers that for one value of the largest size.
 */
final class ReadTurns {
    /**
     * A visitor may wait for another thread, so no thread waits for its turn for longer than this. It allows for a full collection in
     * each of the turns ahead.
     */
    private static final long MAX_WAIT_MILLIS = 1_500;

    private static final ReentrantLock TURN = new ReentrantLock(true);

    private ReadTurns() {}

    static void run(RocksDB rocks, RocksCall read) throws RocksDBException {
        boolean hasTurn = Heap.isTight() && awaitTurn();
        try {
            if (hasTurn) {
                Heap.makeRoomForRead();
            }
            read.run(rocks);
        } finally {
            if (hasTurn) {
                TURN.unlock();
            }
        }
    }

    /**
     * Returns a value that has been read. After a large one, it makes room for the copy that the caller will decode.
     */
    static byte[] measured(byte[] value) {
        Heap.makeRoomFor(value.length);
        return value;
    }

    private static boolean awaitTurn() {
        try {
            return TURN.tryLock(MAX_WAIT_MILLIS, TimeUnit.MILLISECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        }
    }
}
