package dev.sluice.nativeimage;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.luben.zstd.RecyclingBufferPool;
import com.github.luben.zstd.ZstdOutputStreamNoFinalizer;
import com.oracle.svm.core.annotate.Alias;
import com.oracle.svm.core.annotate.Substitute;
import com.oracle.svm.core.annotate.TargetClass;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.compress.ZstdCompression;
import org.apache.kafka.common.utils.ByteBufferOutputStream;
import org.apache.kafka.common.utils.Utils;

/**
 * Faster versions of two hot methods of Kafka's producer. A JIT makes the originals nearly free, but compiled ahead of
 * time they take a third of the producer's time. The bytes on the wire are the same.
 */
final class KafkaOptimizations {
    private static final int MAX_NAME_BYTES = 64;
    /** A prime, because two of Sluice's own headers would collide in a table of 256. */
    private static final int NAME_SLOTS = 1_021;
    /** A cache of ASCII header names, by hash. Races are harmless, because every entry is valid by itself. */
    static final String[] ASCII_NAMES = new String[NAME_SLOTS];

    private KafkaOptimizations() {}

    /**
     * The producer calls this three times for each header, and the original makes an interface call for each character.
     */
    @TargetClass(Utils.class)
    static final class Utf8Length {
        @Substitute
        public static int utf8Length(CharSequence text) {
            String name = text.toString();
            int slot = Math.floorMod(name.hashCode(), NAME_SLOTS);
            if (name.equals(ASCII_NAMES[slot])) {
                return name.length();
            }
            int length = name.getBytes(UTF_8).length;
            if (length == name.length() && length <= MAX_NAME_BYTES) {
                ASCII_NAMES[slot] = name;
            }
            return length;
        }

        private Utf8Length() {}
    }

    /** The producer writes numbers one byte at a time, and the original's buffer takes a lock for each byte. */
    @TargetClass(ZstdCompression.class)
    static final class ZstdOutput {
        @Alias
        int level;

        @Substitute
        public OutputStream wrapForOutput(ByteBufferOutputStream batch, byte messageVersion) {
            try {
                return new UnlockedBuffer(new ZstdOutputStreamNoFinalizer(batch, RecyclingBufferPool.INSTANCE, level));
            } catch (IOException e) {
                throw new KafkaException(e);
            }
        }
    }

    /** Needs no lock, because a batch is written only under the lock of its partition's queue. */
    @SuppressWarnings("UnsynchronizedOverridesSynchronized")
    static final class UnlockedBuffer extends BufferedOutputStream {
        UnlockedBuffer(OutputStream out) {
            super(out, 16 << 10);
        }

        @Override
        public void write(int value) throws IOException {
            if (count < buf.length) {
                buf[count++] = (byte) value;
            } else {
                super.write(value);
            }
        }

        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
            if (length <= buf.length - count) {
                System.arraycopy(bytes, offset, buf, count, length);
                count += length;
            } else {
                super.write(bytes, offset, length);
            }
        }
    }
}
