package dev.sluice.upstream.kafka.produce;

import dev.sluice.message.Message;
import org.jspecify.annotations.Nullable;

/**
 * Reuses one array for each small value length. The producer accepts only whole arrays, and has copied the array when
 * {@code send} returns.
 */
final class ValueArrayCache {
    private static final int MAX_BYTES = 1 << 10;
    private static final ThreadLocal<ValueArrayCache> OF_THREAD = ThreadLocal.withInitial(ValueArrayCache::new);

    private final byte[][] byLength = new byte[MAX_BYTES][];

    static ValueArrayCache ofThisThread() {
        return OF_THREAD.get();
    }

    /** Returns the message's payload in an array that is valid until the next call. */
    byte @Nullable [] copyValue(Message message) {
        int length = message.size();
        if (length == 0 || length >= MAX_BYTES) {
            return message.getData();
        }
        byte[] array = byLength[length];
        if (array == null) {
            array = new byte[length];
            byLength[length] = array;
        }
        return message.copyData(array);
    }
}
