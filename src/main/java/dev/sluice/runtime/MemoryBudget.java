package dev.sluice.runtime;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * Divides {@code sluice.max-memory} among the kinds of work. Each kind has a pool of its own for work of ordinary size,
 * so that no kind can starve another. Large work of all kinds takes turns in one further pool.
 *
 * <p>These rules exclude a deadlock:
 *
 * <ol>
 *   <li>A client's request waits for more memory only in {@link #answers} or {@link #large}, and not once it has that.
 *   <li>A mirror may also wait for {@link #tables}, which a save frees without needing another pool.
 *   <li>A client that holds memory and makes no progress is disconnected when others wait for that pool.
 *   <li>Forwarding and tables, on which senders may depend, wait for {@link #large} only for a limited time.
 *   <li>The writer thread never waits for memory.
 * </ol>
 */
public final class MemoryBudget {
    /** Work that needs more than this belongs in the {@link #large} pool. */
    public static final int LARGE_BYTES = 4 << 20;

    public static final long DEFAULT_BYTES = 192 << 20;

    private static final long MIB = 1 << 20;
    private static final long MIN_CACHE_BYTES = 4 * MIB;
    private static final long MAX_MEMTABLE_BYTES = 24 * MIB;

    /** What no pool accounts for: the runtime, the young generation, and RocksDB with its smallest cache. */
    private static final long FIXED_BYTES = 56 * MIB;

    /** What the threads' stacks, the compressors, the memtables and the sockets' buffers take outside the heap. */
    private static final long RUNTIME_BYTES = 20 * MIB;

    /** What flushes, compactions and compressors allocate between two measurements. It does not shrink with the budget. */
    private static final long ORDINARY_NATIVE_BYTES = 8 * MIB;

    /** A larger young generation is a little faster, and all of it is resident. */
    private static final long MAX_YOUNG_BYTES = 16 * MIB;

    /** The pools are sized in shares, each of which is 1 MiB under the default budget. */
    private static final int SHARES = 136;

    private final long maxBytes;
    private final long cacheBytes;
    private final Map<String, MemoryPool> pools = new LinkedHashMap<>();
    private final MemoryPool connections;
    private final MemoryPool smallRequests;
    private final MemoryPool requests;
    private final MemoryPool lookups;
    private final MemoryPool laneLists;
    private final MemoryPool answers;
    private final MemoryPool tables;
    private final MemoryPool mirrors;
    private final MemoryPool chunkedMessages;
    private final MemoryPool watches;
    private final MemoryPool queries;
    private final MemoryPool forwarding;
    private final MemoryPool large;

    public MemoryBudget(long maxBytes) {
        this.maxBytes = maxBytes;
        // Half of what exceeds the default goes to the cache.
        long extraCacheBytes = Math.max(0, maxBytes - FIXED_BYTES - SHARES * MIB) / 2;
        long share = (maxBytes - FIXED_BYTES - extraCacheBytes) / SHARES;
        cacheBytes = MIN_CACHE_BYTES + extraCacheBytes;
        connections = addPool("connections", 7 * share);
        smallRequests = addPool("small_requests", 3 * share);
        requests = addPool("requests", 12 * share);
        lookups = addPool("lookups", 3 * share);
        laneLists = addPool("lane_lists", 2 * share);
        answers = addPool("answers", 7 * share);
        tables = addPool("tables", 12 * share);
        mirrors = addPool("mirrors", 8 * share);
        watches = addPool("watches", 8 * share);
        queries = addPool("queries", 2 * share);
        forwarding = addPool("forwarding", 16 * share);
        large = new MemoryPool(56 * share, Heap.PROCESS, true);
        pools.put("large", large);
        // Few agents ever use this pool, so it has no shares. While it is in use, the largest requests may be refused.
        chunkedMessages = addPool("chunked_messages", large.capacity() / 2);
    }

    private MemoryPool addPool(String name, long bytes) {
        MemoryPool pool = new MemoryPool(bytes);
        pools.put(name, pool);
        return pool;
    }

    public long maxBytes() {
        return maxBytes;
    }

    /** Returns all pools, by their names in the metrics. */
    public Map<String, MemoryPool> pools() {
        return Collections.unmodifiableMap(pools);
    }

    /** Returns the size of RocksDB's block cache. */
    public long cacheBytes() {
        return cacheBytes;
    }

    /** Returns the limit for the heap. It is a last resort, since {@link Heap} acts on the whole process's memory. */
    public long heapBytes() {
        return maxBytes - cacheBytes - RUNTIME_BYTES;
    }

    public long youngBytes() {
        return Math.min(MAX_YOUNG_BYTES, maxBytes / 12);
    }

    /** Returns the highest {@code sluice.max-message-size} that the configuration allows with this budget. */
    long largestMessageBytes() {
        return (maxBytes - 64 * MIB) / 16;
    }

    /**
     * Returns the part of the limit that stays free for what is allocated without notice: a young generation, ordinary
     * work outside the heap, and the two copies in which RocksDB reads the largest value.
     */
    long headroomBytes() {
        return youngBytes() + ORDINARY_NATIVE_BYTES + 2 * largestMessageBytes();
    }

    /** Returns the limit for all of RocksDB's memtables together. */
    public long memtableBytes() {
        return Math.min(MAX_MEMTABLE_BYTES, maxBytes / 8);
    }

    /** For bytes that a client's connection has received or is to send, and that no other pool accounts for. */
    public MemoryPool connections() {
        return connections;
    }

    /** For requests that are small enough to be read before they reserve memory. No client can stall in this pool. */
    public MemoryPool smallRequests() {
        return smallRequests;
    }

    /** For other requests to any listener, from when they are read until they are stored. */
    public MemoryPool requests() {
        return requests;
    }

    /** For the keys of lookups, until their answers are sent. */
    public MemoryPool lookups() {
        return lookups;
    }

    /** For the lanes that a flush or a listing of dead letters keeps. A flush may last long, so nothing waits here. */
    public MemoryPool laneLists() {
        return laneLists;
    }

    /** For the parts of answers that clients have yet to read. */
    public MemoryPool answers() {
        return answers;
    }

    /** For the brokers' responses that mirrors have yet to decode. */
    public MemoryPool mirrors() {
        return mirrors;
    }

    /** For the chunks of Pulsar messages whose last chunk no mirror has received yet. Nothing waits here. */
    public MemoryPool chunkedMessages() {
        return chunkedMessages;
    }

    /** For rows that are applied and not yet saved. */
    public MemoryPool tables() {
        return tables;
    }

    /** For the changes and snapshots that watchers have yet to read. */
    public MemoryPool watches() {
        return watches;
    }

    /** For the sorted keys of queries. Nothing waits here: a query that gets no memory takes a slower way. */
    public MemoryPool queries() {
        return queries;
    }

    /** For the batches that are on their way to any cluster. */
    public MemoryPool forwarding() {
        return forwarding;
    }

    /** For any one request, answer or step that needs more than {@link #LARGE_BYTES}. */
    public MemoryPool large() {
        return large;
    }

    /** Blocks until {@link StepMemory#tryReserve} succeeds. */
    public MemoryPool.Reservation reserveForStep(long bytes) throws InterruptedException {
        StepMemory step = new StepMemory(this);
        while (true) {
            MemoryPool.Reservation reservation = step.tryReserve(bytes, System.nanoTime() / 1_000_000);
            if (reservation != null) {
                return reservation;
            }
            Thread.sleep(StepMemory.RETRY_MILLIS);
        }
    }
}
