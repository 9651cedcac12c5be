package dev.sluice.kafka;

import dev.sluice.message.Message;
import org.jspecify.annotations.Nullable;

/** One array for each small length. The producer takes only whole arrays, and has copied one when its send returns. */
final class ValueArrays {
    private static final int MAX_BYTES = 1 << 10;
    private static final ThreadLocal<ValueArrays> OF_THREAD = ThreadLocal.withInitial(ValueArrays::new);

    private final byte[][] byLength = new byte[MAX_BYTES][];

    static ValueArrays ofThisThread() {
        return OF_THREAD.get();
    }

    /** The message's payload, valid until the next call. */
    byte @Nullable [] lend(Message message) {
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
