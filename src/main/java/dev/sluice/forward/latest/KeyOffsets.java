package dev.sluice.forward.latest;

import com.google.common.hash.HashFunction;
import com.google.common.hash.Hashing;
import dev.sluice.message.internal.MessageView;
import java.util.concurrent.ThreadLocalRandom;

/**
 * A hash table of bounded size from a message's key to an offset in a segment of the log. As in Kafka's log cleaner, a
 * hash stands for the key. It has 96 bits of SipHash with a random secret, so nobody can construct keys that collide,
 * and a false match among a billion messages has a chance of less than 1 in 10^14.
 */
final class KeyOffsets {
    static final int NO_OFFSET = -1;

    private static final int SLOT_BYTES = 2 * Long.BYTES;
    private static final int INITIAL_SLOTS = 64;
    private static final long HASH_BITS = -1L << Integer.SIZE;

    private final long maxBytes;
    private final HashFunction highFunction = newSecretFunction();
    private final HashFunction lowFunction = newSecretFunction();

    /**
     * For each slot: 64 bits of the hash, and then 32 more with the offset plus 2. The second number is 0 if it is
     * free.
     */
    private long[] slots = new long[2 * INITIAL_SLOTS];

    private int keys;

    // The key that was looked up last.
    private long hashHigh;
    private long hashLow;
    private int slot;

    KeyOffsets(long maxBytes) {
        this.maxBytes = maxBytes;
    }

    private static HashFunction newSecretFunction() {
        return Hashing.sipHash24(
                ThreadLocalRandom.current().nextLong(),
                ThreadLocalRandom.current().nextLong());
    }

    private static long hash(HashFunction function, MessageView message) {
        return function.hashBytes(
                        message.array(), message.key().offset(), message.key().length())
                .asLong();
    }

    long bytes() {
        return (long) slots.length * Long.BYTES;
    }

    /** Looks up the message's key, and returns its offset or {@link #NO_OFFSET}. */
    int find(MessageView message) {

        // A Kafka producer may send one key to several partitions, each of which has a latest value of its own.
        hashHigh = hash(highFunction, message) + message.partition();
        hashLow = hash(lowFunction, message) & HASH_BITS;
        slot = probe(hashHigh, hashLow);
        return slots[slot + 1] == 0 ? NO_OFFSET : (int) slots[slot + 1] - 2;
    }

    /** Sets the offset of the key that was looked up last. Returns false if the key is new and the table is full. */
    boolean set(int offset) {
        if (slots[slot + 1] == 0) {
            if (keys >= slots.length / 2 * 3 / 4 && !grow()) {
                return false;
            }
            keys++;
        }
        slots[slot] = hashHigh;
        slots[slot + 1] = hashLow | (offset + 2);
        return true;
    }

    private int probe(long high, long low) {
        int mask = slots.length - 2;
        int at = (int) high << 1 & mask;
        while (slots[at + 1] != 0 && (slots[at] != high || (slots[at + 1] & HASH_BITS) != low)) {
            at = (at + 2) & mask;
        }
        return at;
    }

    private boolean grow() {
        long[] old = slots;
        if ((long) old.length * SLOT_BYTES > maxBytes) {
            return false;
        }
        slots = new long[2 * old.length];
        for (int from = 0; from < old.length; from += 2) {
            if (old[from + 1] != 0) {
                System.arraycopy(old, from, slots, probe(old[from], old[from + 1] & HASH_BITS), 2);
            }
        }
        slot = probe(hashHigh, hashLow);
        return true;
    }
}
