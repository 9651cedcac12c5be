package dev.sluice.upstream.pulsar.mirror;

import dev.sluice.runtime.MemoryPool;
import dev.sluice.upstream.pulsar.client.BrokerConsumer;
import dev.sluice.upstream.pulsar.client.Position;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** The entries that a mirror has received and not yet decoded, as they came from the broker. Thread-safe. */
final class EntryQueue implements AutoCloseable {
    private static final int ENTRY_OVERHEAD_BYTES = 128;

    /** @param frame the entry's checksum, metadata and payload */
    @SuppressWarnings("ArrayRecordComponent") // Never compared, and never changed.
    record Received(PartitionReader reader, BrokerConsumer consumer, Position position, byte[] frame) {}

    private final Queue<Received> entries = new ArrayDeque<>();
    private final MemoryPool.Reservation reservation;
    private long bytes;

    EntryQueue(MemoryPool pool) {
        this.reservation = pool.charge(0);
    }

    synchronized void add(Received entry) {
        entries.add(entry);
        bytes += entry.frame.length + ENTRY_OVERHEAD_BYTES;
        if (bytes > reservation.bytes()) {
            reservation.resize(bytes);
        }
    }

    /** The entry's memory stays reserved until {@link #releaseRemoved}. */
    synchronized @Nullable Received poll() {
        Received entry = entries.poll();
        bytes -= entry == null ? 0 : entry.frame.length + ENTRY_OVERHEAD_BYTES;
        return entry;
    }

    synchronized void releaseRemoved() {
        reservation.resize(bytes);
    }

    synchronized long bytes() {
        return bytes;
    }

    @Override
    public synchronized void close() {
        entries.clear();
        reservation.close();
    }
}
